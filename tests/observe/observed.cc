#include "tests/observe/observed.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "mpsystem/threads.h"
#include "tests/observe/trace.h"

namespace mpsystem::testing {

std::string run_unstarted(Pe pe_count, const Variables& variables, const Options& options,
                          const std::function<void(std::unique_ptr<MPSystem>)>& body) {
  for (const auto& [name, value] : variables) REQUIRE(setenv(name.c_str(), value.c_str(), 1) == 0);
  auto pes = create_threads(pe_count, options);
  for (const auto& [name, value] : variables) REQUIRE(unsetenv(name.c_str()) == 0);

  const std::string log = scratch_path();
  const int original = dup(STDERR_FILENO);
  const int capture = creat(log.c_str(), 0600);
  REQUIRE(dup2(capture, STDERR_FILENO) == STDERR_FILENO);
  {
    std::vector<std::jthread> threads;
    threads.reserve(pes.size());
    for (auto& pe : pes) threads.emplace_back(body, std::move(pe));
  }
  REQUIRE(dup2(original, STDERR_FILENO) == STDERR_FILENO);
  REQUIRE((close(original) == 0 && close(capture) == 0));

  std::string text = read_text(log);
  text.erase(
      std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
      text.end());
  return text;
}

std::string run_observed(Pe pe_count, const Variables& variables,
                         const std::function<void(MPSystem&)>& body, const Options& options) {
  return run_unstarted(pe_count, variables, options, [&](std::unique_ptr<MPSystem> pe) {
    pe->start();
    pe->sync();
    body(*pe);
    pe->quit_together();
  });
}

}  // namespace mpsystem::testing
