// A user at a shell, who starts a job and does things to it while it runs.
#pragma once

#include <future>

#include "tests/support/expect.h"
#include "tests/support/job.h"
#include "tests/support/scratch.h"

namespace mpsystem::testing {

inline Job actors(unsigned pe_count, std::vector<std::string> parts) {
  parts.insert(parts.begin(), "tests/endings/actor");
  return {.arguments = parts, .pe_count = pe_count};
}

// Runs `script` in bash, where "$@" is the command and $d a folder of its own. The actor's
// await_file waits for $FLAG.
inline Command in_session(Command command, const std::string& script) {
  const Scratch scratch;
  command.environment["d"] = scratch.directory();
  command.environment["FLAG"] = scratch.path("flag");
  const std::string functions = R"(
      await() { until "$@"; do sleep 0.02; done; }
      # has COUNT PATTERN FILE
      has() { [[ -e $d/$3 ]] && (($(grep -c -- "$2" "$d/$3") >= $1)); }
      # all_are STATE, of the PEs that have said their pids in $d/out
      all_are() { for p in $(sed -n 's/^pid //p' "$d/out"); do grep -q "^State:.$1" /proc/$p/status || return; done; }
  )";
  command.arguments.insert(command.arguments.begin(), {"bash", "-c", functions + script, "bash"});
  return command;
}

// Through mpirun, forked on one host, and forked on two, side by side.
inline std::vector<Outcome> run_each_way(Job job, const std::string& script = R"("$@")") {
  std::vector<std::future<Outcome>> jobs;
  for (const char* const backend : {"hybrid", "local", "tcp"}) {
    job.backend = backend;
    if (job.backend == "tcp") job.layout = Layout::two_hosts;
    jobs.push_back(std::async(std::launch::async, [command = in_session(command_for(job), script)] {
      return run(command);
    }));
  }
  return {jobs[0].get(), jobs[1].get(), jobs[2].get()};
}

inline void expect_each_way(const Job& job, const std::string& script, const std::string& out) {
  for (const Outcome& outcome : run_each_way(job, script)) expect_success(outcome, out);
}

}  // namespace mpsystem::testing
