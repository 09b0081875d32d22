#pragma once

#include <map>
#include <optional>
#include <string>
#include "tools/mprun/text.h"

namespace mpsystem::mprun {

class Environment : public std::map<std::string, std::string> {
 public:
  using map::map;

  static Environment of_this_process();
  // From NAME=VALUE.
  static Environment of(const Words& entries);
  [[nodiscard]] Words entries() const;

  void set_all(const Environment& others) {
    for (const auto& [name, value] : others) (*this)[name] = value;
  }
  // Empty if it is unset.
  [[nodiscard]] std::string get(const std::string& name) const;
  // The first value that is not empty, if any is.
  [[nodiscard]] std::string first_of(const Words& names) const;
  // The executable file of this name in PATH.
  [[nodiscard]] std::optional<std::string> find_on_path(const std::string& name) const;
};

bool is_executable_file(const std::string& path);
std::string host_name();

}  // namespace mpsystem::mprun
