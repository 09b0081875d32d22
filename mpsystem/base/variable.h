#pragma once

#include <cstdlib>
#include <string_view>

namespace mpsystem {

// Of the environment. Empty if it is unset.
inline std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace mpsystem
