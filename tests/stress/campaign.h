// The command line of a program that makes many seeded runs. scripts/stress describes it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace mpsystem::testing {

struct Campaign {
  std::uint64_t runs = 100;
  std::uint64_t first_seed = 0;  // by default, the time
  std::string only;              // a kind of job
  unsigned at_once = 1;
  unsigned minutes = 0;
  unsigned restarts = 0;
};

// Calls `run` from `at_once` threads, and returns when all the runs have ended.
void for_each_seed(const Campaign& campaign, const std::function<void(std::uint64_t)>& run);

// The whole of main. Returns what `run` returns, or says what went wrong and returns a failure.
int run_campaign(int argc, char** argv, int (*run)(const Campaign&));

}  // namespace mpsystem::testing
