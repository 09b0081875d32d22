// A whole job in one thread: the library's own engine, shutdown and network protocol, with a
// seeded, hostile network in place of MPI.
#pragma once

#include <functional>

#include "mpsystem/mpsystem.h"
#include "tests/simulation/network.h"

namespace mpsystem::testing {

struct Simulation {
  std::uint64_t seed = 0;
  Pe pe_count = 2;
  Sabotage sabotage = Sabotage::none;
  // Whether a collective waits for a PE without ever asking what that is doing. Otherwise it asks
  // at once, as the real clock must have no say.
  bool is_patient = false;
  // If set, it is put round each PE.
  std::function<std::unique_ptr<MPSystem>(std::unique_ptr<MPSystem>)> wrap{};

  Pe host_count = 0;  // the seed chooses, if this is 0
  Meter* meter = nullptr;

  // Each PE is a Dispatcher.
  static Simulation with_services(std::uint64_t seed, Pe pe_count);

  // Gets an unstarted PE with courier_options(), and a way to let the other PEs run.
  using Body = std::function<void(MPSystem&, const std::function<void()>& pause)>;

  // Returns the simulated time that the job took. Throws std::runtime_error if a body throws, the
  // job hangs, or a PE leaves with anything in flight.
  Duration run(const Body& body) const;
};

}  // namespace mpsystem::testing
