// Runs stress_pe under mprun, once for each seed, and judges each run. See scripts/stress. Its
// working directory must be the root of its runfiles.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "tests/stress/campaign.h"
#include "tests/stress/launch_plan.h"
#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

constexpr int killed = 128 + 9;

bool uses_mpi(const std::string& backend) { return backend != "local" && backend != "tcp"; }

// With MPI, a program must help to run one job after another.
std::size_t job_count(const Job& job) { return uses_mpi(job.backend) ? 1 : 10; }

Job job_for(std::uint64_t seed, const std::string& only) {
  const std::vector<std::string> kinds = {"local", "hybrid", "mpi", "mpi-tcp", "tcp"};
  Random random = Random(seed).split(0);
  const std::string& any_kind = kinds[random.below(kinds.size())];
  const std::string& kind = only.empty() ? any_kind : only;
  // Most jobs are small, because starting MPI on many PEs takes far longer than the scenario.
  const unsigned most_pes = random.one_in(uses_mpi(kind) ? 40 : 16) ? 16 : 4;
  Job job{.pe_count = 1 + random.below(most_pes),
          .backend = kind,
          .time_limit = std::chrono::seconds(120)};
  if (kind == "tcp") {
    job.layout = random.one_in(2) ? Layout::two_hosts : Layout::tcp;
  } else if (kind == "mpi-tcp") {
    job.pe_count = std::max(job.pe_count, 2U);
    job.backend = random.one_in(2) ? "hybrid" : "mpi";
    job.layout = Layout::tcp;
  } else if (kind != "local" && random.one_in(2)) {
    job.layout = Layout::two_hosts;
  }
  job.arguments = {"tests/stress/stress_pe", std::to_string(seed), std::to_string(job.pe_count),
                   std::to_string(job_count(job))};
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

struct Reports {
  std::vector<int> statuses;
  std::uint64_t frames_unaccounted = 0;
};

std::string fault_in(const Reports& reports, const Scenario& scenario) {
  if (reports.statuses.size() != scenario.roles.size()) return "a PE did not report";
  if (!scenario.allows(reports.statuses[0])) return "the status is wrong";
  if (std::ranges::count(reports.statuses, reports.statuses[0]) != std::ssize(reports.statuses)) {
    return "the PEs disagree on the status";
  }
  return reports.frames_unaccounted == 0 ? ""
                                         : "frames sent differ from frames received or drained";
}

// Empty if the run passed.
std::string fault_in(const Outcome& outcome, const LaunchPlan& plan, bool over_mpi) {
  if (outcome.timed_out) return "the job hung";
  if (!outcome.leftovers.empty()) return "the job left something behind";
  // Over MPI, a PE may fail at the loss of its peer before mprun has heard of the kill.
  if (plan.victim != 0 && over_mpi) return outcome.status != 0 ? "" : "a kill gave status 0";

  std::vector<Reports> jobs(plan.jobs.size());
  std::istringstream lines(outcome.out);
  for (std::uint64_t job = 0, sent = 0, taken = 0; !(lines >> std::ws).eof();) {
    int status = 0;
    if (!(lines >> job >> status >> sent >> taken)) return "there is more output than the reports";
    jobs.at(job).statuses.push_back(status);
    jobs.at(job).frames_unaccounted += sent - taken;
  }
  bool any_failed = plan.victim != 0;
  for (std::size_t index = 0; index < jobs.size() - (plan.victim != 0 ? 1 : 0); ++index) {
    const std::string fault = fault_in(jobs[index], plan.jobs[index].scenario);
    if (!fault.empty()) return "job " + std::to_string(index) + ": " + fault;
    any_failed = any_failed || jobs[index].statuses[0] != 0;
  }
  if (!any_failed && !outcome.err.empty()) return "standard error is not silent";
  if (any_failed && !only_names_pes(outcome.err)) return "the error message is wrong";
  const bool right = plan.victim == 0 ? outcome.status == jobs.back().statuses[0]
                                      : outcome.status == killed ||
                                            (outcome.status != 0 &&
                                             plan.jobs.back().scenario.allows(outcome.status));
  return right ? "" : "the exit status is wrong";
}

struct Counts {
  std::atomic<std::uint64_t> failed = 0;
  std::atomic<std::uint64_t> shutdowns = 0;
  std::atomic<std::uint64_t> kills = 0;
};

void run_one(const Campaign& campaign, std::uint64_t seed, Counts& counts) {
  const Job job = job_for(seed, campaign.only);
  const LaunchPlan plan(seed, job.pe_count, job_count(job));
  const Outcome outcome = run(job);
  const std::string fault = fault_in(outcome, plan, uses_mpi(job.backend));
  counts.shutdowns += plan.jobs.size();
  if (plan.victim != 0) ++counts.kills;

  std::ostringstream text;
  text << "seed " << seed << ": " << job.backend << ", " << job.pe_count << " PEs, "
       << to_string(job.layout) << ", " << plan.jobs.back().scenario.describe()
       << (plan.victim != 0 ? ", a kill\n" : "\n");
  if (!fault.empty()) {
    ++counts.failed;
    text << "FAILED: " << fault << '\n'
         << shell_line(command_for(job)) << '\n'
         << outcome.describe() << "\nreplay: scripts/stress --runs 1 --seed " << seed
         << (campaign.only.empty() ? "" : " --only ") << campaign.only << '\n';
  }
  static_cast<void>(std::fputs(text.str().c_str(), stdout));
  static_cast<void>(std::fflush(stdout));
}

int endure(unsigned minutes) {
  const Outcome outcome =
      run(Job{.arguments = {"tests/stress/endurance_pe", std::to_string(minutes)},
              .pe_count = 4,
              .layout = Layout::two_hosts,
              .time_limit = std::chrono::minutes(minutes + 2)});
  std::puts(outcome.describe().c_str());
  return outcome.ended_cleanly() && outcome.status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run_jobs(const Campaign& campaign) {
  if (campaign.minutes != 0) return endure(campaign.minutes);
  Counts counts;
  for_each_seed(campaign, [&](std::uint64_t seed) { run_one(campaign, seed, counts); });
  std::printf("%s runs passed, %s failed; they ended %s jobs, %s with a kill\n",
              std::to_string(campaign.runs - counts.failed).c_str(),
              std::to_string(counts.failed).c_str(), std::to_string(counts.shutdowns).c_str(),
              std::to_string(counts.kills).c_str());
  return counts.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  return mpsystem::testing::run_campaign(argc, argv, mpsystem::testing::run_jobs);
}
