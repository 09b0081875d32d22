#pragma once

#include <cstddef>
#include <set>
#include <string>

namespace mpsystem::os {

// None where /proc is missing.
std::set<int> open_files();

// Raises the limit on open files, if connecting to so many PEs would take much of it. Returns why
// they may not fit, or nothing.
std::string reserve_files(std::size_t tcp_peers, std::size_t files_per_peer);

}  // namespace mpsystem::os
