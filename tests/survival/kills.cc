// Runs jobs whose workers die, under mprun --survive. scripts/stress describes it.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <regex>
#include <sstream>

#include "tests/harness/random.h"
#include "tests/stress/campaign.h"
#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

struct Counts {
  std::atomic<std::uint64_t> failed = 0;
  std::atomic<std::uint64_t> losses = 0;
  std::atomic<std::uint64_t> returns = 0;
};

Job job_for(std::uint64_t seed, const std::string& only) {
  Random random = Random(seed).split(0);
  const bool is_tcp = random.one_in(2);
  Job job{.arguments = {"tests/survival/mortal_pe", std::to_string(seed)},
          .pe_count = 2 + random.below(4U),
          .backend = !only.empty() ? only
                     : is_tcp      ? "tcp"
                                   : "local",
          .layout = random.one_in(3) ? Layout::tcp : Layout::two_hosts,
          .mprun_options = {"--restarts", std::to_string(random.one_in(4) ? 0 : random.below(8))},
          .time_limit = std::chrono::seconds(20)};
  if (random.one_in(3)) job.environment["MPSYSTEM_RING_SIZE"] = "4K";
  if (random.one_in(2)) job.environment["MPSYSTEM_DIRECT_SIZE"] = "16K";
  if (random.one_in(8)) job.environment["MPSYSTEM_PROGRESS"] = "0";
  if (random.one_in(8)) job.environment["MPSYSTEM_TRACE"] = "/dev/null";
  return job;
}

// A worker that finds a fault is only one more loss to the job, so every line must be accounted
// for.
bool went_well(const Outcome& outcome, Counts& counts) {
  static const std::regex expected(
      "mprun: PE [0-9]+ on [^ ]+ (is lost: it (was killed by SIGKILL|exited with status 3)|"
      "is back, after its restart [0-9]+|was killed by SIGKILL after it left the job)");
  std::istringstream lines(outcome.err);
  for (std::string line; std::getline(lines, line);) {
    if (!std::regex_match(line, expected)) return false;
    if (line.find("is lost") != std::string::npos) ++counts.losses;
    if (line.find("is back") != std::string::npos) ++counts.returns;
  }
  return outcome.ended_cleanly() && outcome.status == 0;
}

void run_one(const Campaign& campaign, std::uint64_t seed, Counts& counts) {
  const Job job = job_for(seed, campaign.only);
  const Outcome outcome = run(job);
  if (went_well(outcome, counts) && outcome.out == "finished\n") return;
  ++counts.failed;
  std::printf("FAILED: %s\n%s\nreplay: scripts/stress --kills --runs 1 --seed %s%s%s\n",
              shell_line(command_for(job)).c_str(), outcome.describe().c_str(),
              std::to_string(seed).c_str(), campaign.only.empty() ? "" : " --only ",
              campaign.only.c_str());
  static_cast<void>(std::fflush(stdout));
}

int restart_often(unsigned restarts) {
  int status = EXIT_SUCCESS;
  for (const char* const backend : {"local", "tcp"}) {
    const std::string count = std::to_string(restarts);
    const Outcome outcome = run(Job{.arguments = {"tests/survival/phoenix_pe", count},
                                    .pe_count = 4,
                                    .backend = backend,
                                    .layout = Layout::two_hosts,
                                    .mprun_options = {"--restarts", count},
                                    .time_limit = std::chrono::seconds(30 + restarts / 5)});
    Counts counts;
    const bool passed = went_well(outcome, counts) && counts.returns == restarts;
    std::printf("%s: %s restarts on %s\n%s", passed ? "passed" : "FAILED", count.c_str(), backend,
                (passed ? outcome.out : outcome.describe()).c_str());
    if (!passed) status = EXIT_FAILURE;
  }
  return status;
}

int run_jobs(const Campaign& campaign) {
  if (campaign.restarts != 0) return restart_often(campaign.restarts);
  std::printf("from seed %s\n", std::to_string(campaign.first_seed).c_str());
  Counts counts;
  for_each_seed(campaign, [&](std::uint64_t seed) { run_one(campaign, seed, counts); });
  std::printf("%s runs passed, %s failed; they had %s losses and %s returns\n",
              std::to_string(campaign.runs - counts.failed).c_str(),
              std::to_string(counts.failed).c_str(), std::to_string(counts.losses).c_str(),
              std::to_string(counts.returns).c_str());
  return counts.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  return mpsystem::testing::run_campaign(argc, argv, mpsystem::testing::run_jobs);
}
