// Reading /proc and /sys, whatever locale the program has set.
#pragma once

#include <sstream>
#include <string>

namespace mpsystem::os {

// What the file holds. The stream has failed if there is no such file.
std::istringstream kernel_file(const std::string& path);

}  // namespace mpsystem::os
