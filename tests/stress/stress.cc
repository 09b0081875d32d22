// Usage: stress [--runs N] [--seed S]
// Runs stress_pe under mprun, one job for each seed from S up, and judges each. See scripts/stress.
// Its working directory must be the root of its runfiles.
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "tests/harness/courier.h"
#include "tests/harness/random.h"
#include "tests/stress/campaign.h"
#include "tests/stress/scenario.h"
#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

Job job_for(std::uint64_t seed) {
  constexpr std::array layouts{Layout::one_host, Layout::two_hosts, Layout::tcp};
  Random random = Random(seed).split(0);
  // Most jobs are small, because starting MPI on many PEs takes far longer than the scenario.
  const unsigned most_pes = random.one_in(4) ? 16 : 5;
  Job job{.pe_count = 1 + random.below(most_pes),
          .backend = random.one_in(2) ? "hybrid" : "mpi",
          .layout = layouts.at(random.below(layouts.size())),
          .time_limit = std::chrono::seconds(120)};
  job.arguments = {"tests/stress/stress_pe", std::to_string(seed), std::to_string(job.pe_count)};
  if (random.one_in(3)) job.arguments.emplace_back("ticking");
  if (random.one_in(3)) job.environment["MPSYSTEM_RING_SIZE"] = "4096";
  if (random.one_in(2)) job.environment["MPSYSTEM_DIRECT_SIZE"] = "16K";
  return job;
}

// A failed job says which PEs failed, and MPI has nothing to add.
bool only_names_pes(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("mpsystem: PE ") && !line.starts_with("mprun: PE ")) return false;
  }
  return !text.empty();
}

// Empty if the run passed.
std::string fault_in(const Outcome& outcome, const Scenario& scenario) {
  if (outcome.timed_out) return "the job hung";
  if (!outcome.leftovers.empty()) return "the job left something behind";
  if (!scenario.allows(outcome.status)) return "the exit status is wrong";
  if (outcome.status == 0 && !outcome.err.empty()) return "standard error is not silent";
  if (outcome.status != 0 && !only_names_pes(outcome.err)) return "the error message is wrong";

  std::istringstream lines(outcome.out);
  std::uint64_t frames_unaccounted = 0;
  for (std::size_t pe = 0; pe < scenario.roles.size(); ++pe) {
    int status = 0;
    std::uint64_t sent = 0;
    std::uint64_t taken = 0;
    if (!(lines >> status >> sent >> taken)) return "a PE did not report";
    if (status != outcome.status) return "the PEs disagree on the status";
    frames_unaccounted += sent - taken;
  }
  if (!(lines >> std::ws).eof()) return "there is more output than the reports";
  return frames_unaccounted == 0 ? "" : "frames sent differ from frames received or drained";
}

bool run_passes(const Campaign& campaign, std::uint64_t index) {
  const std::uint64_t seed = campaign.first_seed + index;
  const Job job = job_for(seed);
  const Scenario scenario = make_scenario(seed, job.pe_count, Courier::largest);
  std::ostringstream title;
  title << index + 1 << "/" << campaign.runs << " seed " << seed << ": " << job.backend << ", "
        << job.pe_count << " PEs, " << to_string(job.layout) << ", " << scenario.describe();
  if (job.arguments.back() == "ticking") title << ", 1 kHz timer";
  if (job.environment.contains("MPSYSTEM_RING_SIZE")) title << ", smallest rings";
  if (job.environment.contains("MPSYSTEM_DIRECT_SIZE")) title << ", direct copies";
  std::puts(title.str().c_str());
  static_cast<void>(std::fflush(stdout));

  const Outcome outcome = run(job);
  const std::string fault = fault_in(outcome, scenario);
  if (fault.empty()) return true;
  std::printf("FAILED: %s\n%s\n%s\nreplay: scripts/stress --runs 1 --seed %s\n", fault.c_str(),
              shell_line(command_for(job)).c_str(), outcome.describe().c_str(),
              std::to_string(seed).c_str());
  return false;
}

int run_jobs(const Campaign& campaign) {
  std::uint64_t passed = 0;
  for (std::uint64_t index = 0; index < campaign.runs; ++index) {
    if (run_passes(campaign, index)) ++passed;
  }
  std::printf("%s runs passed, %s failed\n", std::to_string(passed).c_str(),
              std::to_string(campaign.runs - passed).c_str());
  return passed == campaign.runs ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  return mpsystem::testing::run_campaign(argc, argv, mpsystem::testing::run_jobs);
}
