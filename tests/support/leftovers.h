// Finds what a command left behind. Only the process that supervises it may call these.
#pragma once

#include <string>
#include <vector>

namespace mpsystem::testing {

// Gives this process and its descendants an empty /dev/shm and System V table of their own.
[[nodiscard]] bool isolate_shared_memory();

// Meaningful only after isolate_shared_memory.
std::vector<std::string> list_shared_memory();

// Kills and reaps every descendant of a subreaper, and returns their names.
std::vector<std::string> kill_descendants();

}  // namespace mpsystem::testing
