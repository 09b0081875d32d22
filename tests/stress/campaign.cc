#include "tests/stress/campaign.h"

#include <CLI/CLI.hpp>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <thread>
#include <vector>

namespace mpsystem::testing {

void for_each_seed(const Campaign& campaign, const std::function<void(std::uint64_t)>& run) {
  std::atomic<std::uint64_t> next = 0;
  std::vector<std::jthread> threads(campaign.at_once);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::uint64_t index = 0; (index = next++) < campaign.runs;) {
        run(campaign.first_seed + index);
      }
    });
  }
}

int run_campaign(int argc, char** argv, int (*run)(const Campaign&)) {
  const auto at_least = [](std::int64_t least) {
    return CLI::Range(least, std::numeric_limits<std::int64_t>::max() / 2);
  };
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  Campaign campaign;
  campaign.first_seed = static_cast<std::uint64_t>(now / std::chrono::milliseconds(1));
  CLI::App app;
  app.add_option("--runs", campaign.runs, "How many runs to make")->check(at_least(1));
  app.add_option("--seed", campaign.first_seed, "The first run's seed")->check(at_least(0));
  app.add_option("--only", campaign.only)
      ->check(CLI::IsMember({"local", "hybrid", "mpi", "mpi-tcp", "tcp"}));
  app.add_option("--at-once", campaign.at_once)->check(CLI::Range(1, 1000));
  app.add_option("--endure", campaign.minutes)->check(CLI::Range(1, 100000));
  app.add_option("--restarts", campaign.restarts)->check(CLI::Range(1, 1000000));
  CLI11_PARSE(app, argc, argv);
  try {
    return run(campaign);
  } catch (const std::exception& error) {
    std::printf("FAILED: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace mpsystem::testing
