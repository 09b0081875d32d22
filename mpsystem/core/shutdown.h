#pragma once

#include <vector>

#include "mpsystem/core/bootstrap.h"
#include "mpsystem/core/traffic.h"
#include "mpsystem/core/watchdog.h"
#include "mpsystem/mpsystem.h"

namespace mpsystem {

// Once the PE is discarding: waits until all that it has accepted has left, or the job is ending.
void flush_in_quit(Context& context, Traffic& traffic);

// On the main PE, once it is discarding: waits until every worker has answered the RollCall, or has
// failed.
void call_roll(Context& context, Traffic& traffic, Watchdog& watchdog);

// One PE's way out of a job: agree that it ends, then drain, barrier, drain, with counts.
// docs/shutdown.md says why nothing can be left in flight.
struct Shutdown {
  const JobInfo& info;
  Bootstrap& bootstrap;
  Context& context;
  Traffic& traffic;
  Watchdog& watchdog;

  // Returns the job's status. With `together`, the main PE first waits for every worker's farewell.
  int run(int error, bool together, const std::vector<Gather>& gathers);

 private:
  template <typename Condition>
  void drain_until(Condition done);
  void say_farewell();
  void agree(int error);
  int count_and_drain();
  bool gather(const Gather& gather);
};

}  // namespace mpsystem
