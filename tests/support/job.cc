#include "tests/support/job.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <system_error>

namespace mpsystem::testing {
namespace {

// Each MPI ignores the other's variables.
Environment environment_for(Layout layout) {
  Environment environment = {
      {"UCX_NET_DEVICES", "lo"},
      {"HYDRA_IFACE", "lo"},
      {"FI_TCP_IFACE", "lo"},
      {"OMPI_MCA_oob_tcp_if_include", "lo"},
      {"OMPI_MCA_btl_tcp_if_include", "lo"},
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      {"TMPDIR", "/dev/shm"},  // so that a temporary file counts as a leftover too
  };
  if (layout == Layout::two_hosts) environment["MPIR_CVAR_NUM_CLIQUES"] = "2";
  if (layout == Layout::six_hosts) environment["MPIR_CVAR_NUM_CLIQUES"] = "6";
  if (layout == Layout::tcp) {
    environment["MPIR_CVAR_NOLOCAL"] = "1";
    environment["UCX_TLS"] = "tcp,self";
    environment["OMPI_MCA_btl"] = "tcp,self";
  }
  return environment;
}

}  // namespace

std::string mprun_path() {
  std::array<char, PATH_MAX> directory{};
  if (getcwd(directory.data(), directory.size()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "getcwd");
  }
  return std::string(directory.data()) + "/scripts/mprun";
}

Command command_for(const Job& job) {
  Command command{.arguments = {mprun_path()},
                  .environment = job.environment,
                  .input = job.input,
                  .time_limit = job.time_limit};
  command.environment.merge(environment_for(job.layout));
  std::vector<std::string>& words = command.arguments;
  if (job.pe_count != 0) words.insert(words.end(), {"-n", std::to_string(job.pe_count)});
  if (!job.backend.empty()) words.insert(words.end(), {"--backend", job.backend});
  if (job.backend == "tcp" && job.layout != Layout::one_host) {
    const std::string hosts = job.layout == Layout::two_hosts   ? "2"
                              : job.layout == Layout::six_hosts ? "6"
                                                                : "16";
    words.insert(words.end(),
                 {"--hostfile", std::filesystem::absolute("tests/support/" + hosts + ".hosts")});
    if (job.layout == Layout::tcp) words.emplace_back("--plaintext");
  }
  words.insert(words.end(), job.mprun_options.begin(), job.mprun_options.end());
  words.insert(words.end(), job.arguments.begin(), job.arguments.end());
  return command;
}

Outcome run(const Job& job) { return run(command_for(job)); }

std::string to_string(Layout layout) {
  if (layout == Layout::one_host) return "one host";
  if (layout == Layout::six_hosts) return "six hosts";
  return layout == Layout::two_hosts ? "two hosts" : "TCP";
}

}  // namespace mpsystem::testing
