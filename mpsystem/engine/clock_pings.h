#pragma once

#include "mpsystem/observe/clocks.h"
#include "mpsystem/traffic/traffic.h"

namespace mpsystem {

// Every PE calls this in sync, and the main PE pings in turn each worker that has not quit.
observe::ClockExchange exchange_pings(Traffic& traffic);

}  // namespace mpsystem
