#pragma once

#include <sched.h>

#include <cstddef>

namespace mpsystem {

// The cores that some PEs may run on.
class Cores {
 public:
  // Where the affinity cannot be read, every core is assumed.
  static Cores of_this_thread() {
    Cores cores;
    if (sched_getaffinity(0, sizeof cores.set_, &cores.set_) != 0) {
      for (std::size_t core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &cores.set_);
    }
    return cores;
  }

  void add(const Cores& other) { CPU_OR(&set_, &set_, &other.set_); }
  [[nodiscard]] std::size_t count() const { return static_cast<std::size_t>(CPU_COUNT(&set_)); }

 private:
  cpu_set_t set_{};
};

}  // namespace mpsystem
