// Runs a program as a job under mprun, on loopback.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/command.h"

namespace mpsystem::testing {

enum class Layout : std::uint8_t {
  one_host,
  two_hosts,  // simulated; on the tcp backend, as loopback addresses that TLS joins
  six_hosts,  // simulated likewise
  tcp,        // every PE on a host of its own, over real TCP with no encryption
};

// Several hosts for the backend that is like `local` on one.
inline Layout usual_layout(const std::string& backend) {
  return backend == "tcp" ? Layout::two_hosts : Layout::one_host;
}

struct Job {
  std::vector<std::string> arguments{};  // the program, then its arguments
  unsigned pe_count = 2;                 // 0 leaves it to mprun
  std::string backend{};                 // empty leaves it to the library
  Layout layout = Layout::one_host;
  Environment environment{};
  std::string input{};
  std::vector<std::string> mprun_options{};
  std::chrono::seconds time_limit{60};
};

// The absolute path of mprun. The working directory must be the root of the runfiles, as in a
// Bazel test, or of the checkout.
std::string mprun_path();

// For a caller that wants to print the command, or to adjust it before running it.
Command command_for(const Job& job);

Outcome run(const Job& job);

std::string to_string(Layout layout);

}  // namespace mpsystem::testing
