// Lines for mprun from what mpirun has started, which mpirun carries as their output. They are as
// trustworthy as mpirun's own links, over which it says what to run, and they hold no secret.
#pragma once

#include <string>
#include "tools/mprun/process.h"

namespace mpsystem::mprun::note {

inline constexpr std::string_view key = "mprun-note-key:";          // an agent's fingerprint
inline constexpr std::string_view failure = "mprun-note-failure:";  // why a PE cannot start
inline constexpr std::string_view login = "mprun-note-login:";      // "PID HOST", of an ssh
inline constexpr std::string_view signal = "mprun-note-signal:";    // that Slurm has sent the step

inline void send_once(std::string_view kind, const std::string& text, int stream = STDOUT_FILENO) {
  write_all(stream, std::string(kind) + text + "\n");
}

// On both streams, as mpirun may have been told to put one in a file.
inline void send(std::string_view kind, const std::string& text) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    send_once(kind, text, stream);  // if both fail, mprun's deadline tells
  }
}

}  // namespace mpsystem::mprun::note
