// Jobs over two hosts with addresses, names and files of their own. mprun runs on "near".
#pragma once

#include <cstdio>

#include "tests/support/session.h"

namespace mpsystem::testing {

inline constexpr const char* main_pe_near = "10.0.0.1:2\n10.0.0.2:2\n";
inline constexpr const char* main_pe_far = "10.0.0.2:2\n10.0.0.1:2\n";

inline bool hosts_are_unavailable() {
  static const bool unavailable = [] {
    const Scratch scratch;
    const Outcome probe =
        run(Command{.arguments = {"tests/hosts/two_hosts", scratch.directory(), "true"}});
    if (probe.status != 0) {
      std::printf("SKIPPED: cannot make network namespaces here: %s\n", probe.err.c_str());
    }
    return probe.status != 0;
  }();
  return unavailable;
}

// Only near sees what is in `scratch`. `script` is as for in_session, and may use `on_far COMMAND`.
inline Command on_two_hosts(const Scratch& scratch, const char* hosts, Job job,
                            const std::string& script = R"(exec "$@")") {
  scratch.write("hosts", hosts);
  job.pe_count = 0;
  if (job.backend != "tcp") job.backend = "hybrid";
  job.mprun_options.insert(job.mprun_options.end(), {"--hostfile", scratch.path("hosts")});
  job.environment["PRIVATE"] = scratch.directory();
  Command command = in_session(
      command_for(job),
      R"(on_far() { nsenter --target $FAR_HOST_PID --net --uts --mount "$@"; }; )" + script);
  command.arguments.insert(command.arguments.begin(),
                           {"tests/hosts/two_hosts", scratch.directory()});
  return command;
}

inline Outcome run_on_two_hosts(const char* hosts, const Job& job,
                                const std::string& script = R"(exec "$@")") {
  return run(on_two_hosts(Scratch(), hosts, job, script));
}

// For jobs that mostly wait.
inline std::future<Outcome> start_on_two_hosts(const char* hosts, const Job& job,
                                               const std::string& script = R"(exec "$@")") {
  return std::async(std::launch::async, run_on_two_hosts, hosts, job, script);
}

inline Job actors(const std::vector<std::string>& parts) { return actors(0, parts); }

}  // namespace mpsystem::testing
