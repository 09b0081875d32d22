// A job whose workers die and come back, in one thread. The engine, its shutdown and the services
// are the library's. The transport and mprun are simulated, with seeded delays.
#pragma once

#include <functional>

#include "mpsystem/services/dispatcher.h"

namespace mpsystem::testing {

struct MortalJob {
  struct Outcome {
    unsigned losses = 0;
    unsigned losses_in_quit = 0;  // once the job was closed to new lives
    unsigned returns = 0;
  };

  std::uint64_t seed = 0;
  Pe pe_count = 2;
  unsigned restarts = 0;
  Options options;

  // `body` gets a PE that has been started. Throws std::runtime_error if that throws, the job
  // hangs, or a PE leaves with a survivor's frame on its way.
  Outcome run(const std::function<void(Dispatcher&)>& body) const;
};

}  // namespace mpsystem::testing
