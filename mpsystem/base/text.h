#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace mpsystem {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& each : lower) each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
  return lower;
}

}  // namespace mpsystem
