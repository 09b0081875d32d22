#pragma once

#include <unistd.h>

#include <cstdlib>
#include <set>
#include <string>
#include <string_view>

namespace mpsystem {

// Of the environment. Empty if it is unset.
inline std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

inline std::set<std::string> variable_names() {
  std::set<std::string> names;
  for (const char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    names.emplace(text.substr(0, text.find('=')));
  }
  return names;
}

}  // namespace mpsystem
