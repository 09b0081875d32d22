#pragma once

#include "mpsystem/engine/backend.h"
#include "mpsystem/engine/watchdog.h"
#include "mpsystem/traffic/traffic.h"

namespace mpsystem {

// How a PE has asked to leave.
struct Departure {
  int error = 0;
  bool together = false;
  bool by_main = false;

  // If not, the other PEs go on, and this one waits in quit for the end.
  [[nodiscard]] bool ends_job() const { return error != 0 || (by_main && !together); }
};

// One PE's way out of a job: agree that it ends, then drain, barrier, drain, with counts.
// docs/shutdown.md says why nothing can be left in flight.
struct Shutdown {
  Backend& backend;
  EnginePort& port;
  Pacing& pacing;
  Traffic& traffic;
  Watchdog& watchdog;
  const JobInfo& info = traffic.info();

  // Returns the job's status.
  int run(const Departure& departure);

 private:
  template <typename Condition>
  void drain_until(Condition done);
  void await_workers();
  void await_main();
  void call_roll();
  void agree(int error);
  void await_last_life();
  int count_and_drain();
  [[nodiscard]] bool has_all_frames(const Tally& expected) const;
};

}  // namespace mpsystem
