// Runs a command under a time limit and reports how it ended and what it left behind.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace mpsystem::testing {

using Environment = std::map<std::string, std::string>;

struct Command {
  std::vector<std::string> arguments{};  // the first is the program, looked up on PATH
  Environment environment{};             // added to the caller's
  std::string input{};
  std::string directory{};  // empty means the caller's
  std::chrono::seconds time_limit{60};

  // Called once, as soon as standard output contains `cue`. The command leads a process group.
  std::string cue{};
  std::function<void(pid_t)> on_cue{};
};

struct Outcome {
  int status = 0;  // as a shell gives it: 128 + N after signal N, 127 if it could not start
  std::string out;
  std::string err;
  bool timed_out = false;

  // The command's own processes and shared memory that outlived it. They are gone by now.
  std::vector<std::string> leftovers;
  // Shared memory can be told from other people's only where the kernel grants namespaces.
  bool shared_memory_checked = false;

  [[nodiscard]] bool ended_cleanly() const { return !timed_out && leftovers.empty(); }
  // All of the above, for a failure message.
  [[nodiscard]] std::string describe() const;
};

// Several threads may call this at once. Throws std::system_error if the machine fails it.
Outcome run(const Command& command);

// A shell line that does the same, time limit and input aside.
std::string shell_line(const Command& command);

}  // namespace mpsystem::testing
