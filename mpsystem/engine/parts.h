#pragma once

#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"
#include "mpsystem/engine/engine.h"
#include "mpsystem/engine/event_loop_fd.h"
#include "mpsystem/engine/exit_hook.h"
#include "mpsystem/engine/helper.h"
#include "mpsystem/engine/observer.h"
#include "mpsystem/engine/watchdog.h"
#include "mpsystem/traffic/traffic.h"
#include "mpsystem/wait/news.h"

namespace mpsystem {

struct Gathering : Gather {
  bool wants_every_pe = false;  // it is given an empty blob for one that is lost
};

// What the engine owns, each after what it uses. A forked child must leave all of it alone.
struct Engine::Parts {
  Settings settings;
  std::vector<Gathering> gathers;
  std::unique_ptr<work::Ledger> own_ledger;  // if this PE is a thread
  std::optional<Observer> observer;          // with statistics or a trace
  std::unique_ptr<Backend> backend;
  Heap heap;
  Activity activity;
  Pulse pulse;
  Pacing pacing;
  std::optional<EnginePort> port;

  // From start on.
  std::string bars_helper;  // as in Membership
  std::optional<Traffic> traffic;
  std::optional<Watchdog> watchdog;
  std::optional<Helper> helper;
  std::optional<News::Listener> listener;       // if the job survives its workers
  std::map<Pe, std::uint64_t> spans_of_losses;  // in the ledger, on the main PE
  std::optional<EventLoopFd> descriptor;        // once it has been asked for
  std::optional<ExitHook> exit_hook;            // if this PE is a process
};

}  // namespace mpsystem
