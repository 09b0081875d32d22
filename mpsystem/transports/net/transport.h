#pragma once

#include <memory>

#include "mpsystem/transport.h"
#include "mpsystem/transports/net/wire.h"

namespace mpsystem::net {

// Reaches every other PE of the job over `wire`, which must outlive it, as must `port`.
std::unique_ptr<Transport> make_transport(Wire& wire, Port& port, const JobInfo& info);

}  // namespace mpsystem::net
