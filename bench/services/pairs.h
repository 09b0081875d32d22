// Times our way and MPI's way of doing one piece of work, turn about, in one job.
#pragma once

#include <functional>
#include <string>

#include "mpsystem/services/dispatcher.h"

namespace mpsystem::bench {

struct Side {
  std::function<void()> prepare = [] {};
  std::function<void()> work;  // the timed part
  std::function<bool()> verify = [] { return true; };
  // From the seconds that `work` took to a sample.
  std::function<double(double)> sample;
};

struct Comparison {
  std::string work;
  std::string unit;
  std::string goal{};  // as scripts/bench reads it; empty for none
  Side ours;
  Side yardstick;
};

// Prints one line of JSON on the main PE. Throws if either side gets a wrong result.
void compare(Dispatcher& job, const Comparison& comparison);

}  // namespace mpsystem::bench
