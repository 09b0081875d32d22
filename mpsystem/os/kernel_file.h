// Reading /proc and /sys, whatever locale the program has set.
#pragma once

#include <fstream>
#include <locale>
#include <string>

namespace mpsystem::os {

// Reading fails if there is no such file.
inline std::ifstream kernel_file(const std::string& path) {
  std::ifstream file;
  file.imbue(std::locale::classic());
  file.open(path);
  return file;
}

}  // namespace mpsystem::os
