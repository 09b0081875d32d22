#pragma once

#include <memory>

#include "mpsystem/transport.h"
#include "mpsystem/transports/tcp/switchboard.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::tcp {

// The id for anything else in the transport's epoll. Its events are taken and ignored.
inline constexpr std::uint64_t foreign_id = ~std::uint64_t{0};

// Reaches every other PE. It adds its descriptors to `epoll`, which is then readable while there is
// news. That must outlive it, as must `port` and `pacing`.
std::unique_ptr<Transport> make_transport(os::FileDescriptor listener, Directory directory,
                                          const Overseer& overseer, const os::Epoll& epoll,
                                          Port& port, const Pacing& pacing);

}  // namespace mpsystem::tcp
