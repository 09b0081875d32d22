#pragma once

#include <memory>

#include "mpsystem/core/transport.h"
#include "mpsystem/net/wire.h"

namespace mpsystem::net {

// Reaches every other PE of the job over `wire`, which must outlive it, as must `context`.
std::unique_ptr<Transport> make_transport(Wire& wire, Context& context, const JobInfo& info);

}  // namespace mpsystem::net
