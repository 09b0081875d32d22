// Usage: launch PROGRAM BACKEND LAYOUT PARTS COUNT[,COUNT...] [DOCTEST OPTION...]
// Runs a program of job tests once for each count of PEs.
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "mpsystem/os/memory.h"
#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

constexpr std::chrono::seconds program_time_limit{280};

Layout layout_named(const std::string& name) {
  if (name == "one_host") return Layout::one_host;
  if (name == "two_hosts") return Layout::two_hosts;
  if (name == "six_hosts") return Layout::six_hosts;
  if (name == "tcp") return Layout::tcp;
  throw std::invalid_argument("no layout is named " + name);
}

Command command_on_any_backend(const Job& job) {
  if (job.backend != "threads") return command_for(job);
  Command command{job.arguments, job.environment};
  command.environment["MPSYSTEM_PES"] = std::to_string(job.pe_count);
  command.time_limit = job.time_limit;
  return command;
}

// UCX and MPICH report unfinished requests and unmatched messages without failing.
bool has_mpi_warning(const Outcome& outcome) {
  const std::string text = outcome.out + outcome.err;
  return text.find("UCX  ") != std::string::npos || text.find("[WARNING]") != std::string::npos;
}

// Gives what it printed, if it passed.
std::optional<std::string> try_job(Job job) {
  const os::FileDescriptor board = os::make_memory_file();
  os::resize(board, 4096);
  job.environment["TEST_BOARD"] = board.path();
  const Command command = command_on_any_backend(job);
  const Outcome outcome = run(command);
  const bool passed = outcome.status == 0 && outcome.ended_cleanly() && !has_mpi_warning(outcome);
  std::printf("%s: %s\n%s\n", passed ? "passed" : "FAILED", shell_line(command).c_str(),
              outcome.describe().c_str());
  static_cast<void>(std::fflush(stdout));
  return passed ? std::optional(outcome.out) : std::nullopt;
}

// Only a process's first job survives, so each case gets a launch of its own.
bool passes_case_by_case(Job job) {
  job.mprun_options = {"--survive"};
  job.arguments.resize(job.arguments.size() + 2);
  for (int index = 1;; ++index) {
    job.arguments.end()[-2] = "--first=" + std::to_string(index);
    job.arguments.back() = "--last=" + std::to_string(index);
    const std::optional<std::string> out = try_job(job);
    if (!out) return false;
    const std::string label = "test cases:";  // it counts those that it left out too
    if (index == std::stoi(out->substr(out->find(label) + label.size()))) return true;
  }
}

int launch(const std::vector<std::string>& arguments) {
  Job job{.arguments = {arguments.at(0)},
          .backend = arguments.at(1),
          .layout = layout_named(arguments.at(2)),
          .time_limit = program_time_limit};
  job.environment["TEST_PARTS"] = arguments.at(3);
  job.environment["MPSYSTEM_DIRECT_SIZE"] = "256K";  // the default goes by timing
  const bool survives = arguments.at(3) == "surviving";
  if (arguments.at(3) != "none" && !survives) job.environment["MPSYSTEM_TRACE"] = "/dev/null";
  job.arguments.emplace_back("--no-colors");  // scripts/test reads the summary
  std::istringstream counts(arguments.at(4));
  job.arguments.insert(job.arguments.end(), arguments.begin() + 5, arguments.end());
  for (std::string count; std::getline(counts, count, ',');) {
    job.pe_count = static_cast<unsigned>(std::stoul(count));
    if (!(survives ? passes_case_by_case(job) : try_job(job).has_value())) return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  try {
    return mpsystem::testing::launch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::printf("launch: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
