#pragma once

#include <sched.h>

#include <cstddef>
#include <optional>
#include <string>

namespace mpsystem::os {

// The cores that some processes may run on.
class Cores {
 public:
  // Where the affinity cannot be read, every core is assumed.
  static Cores of_this_thread();

  void add(const Cores& other);
  // How many of them can be kept busy.
  [[nodiscard]] std::size_t count() const;

 private:
  cpu_set_t set_{};
  std::size_t quota_ = 0;
};

// The least CPU quota of this process's cgroup and those above it, in whole cores and at least one.
// `root` goes before every path.
std::optional<std::size_t> cpu_quota(const std::string& root = "");

}  // namespace mpsystem::os
