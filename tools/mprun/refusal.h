#pragma once

#include <stdexcept>
#include <string>

namespace mpsystem::mprun {

// What can be seen to be wrong before the job starts.
struct Refusal : std::runtime_error {
  explicit Refusal(const std::string& cause, int exit_status = 2)
      : std::runtime_error(cause), status(exit_status) {}

  int status;
};

inline constexpr int cannot_execute = 126;
inline constexpr int cannot_find = 127;
inline constexpr int cannot_start = 255;

}  // namespace mpsystem::mprun
