#pragma once

#include "mpsystem/backends/tcp/exchange.h"
#include "mpsystem/transports/tcp/switchboard.h"
#include "mpsystem/wait/dual_sleep.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::tcp {

// What a PE needs if it reaches some others over TCP. It outlasts quit, which does not wait for the
// threads that it has woken.
class Network {
 public:
  // `peers` is the number of PEs on other hosts. `mprun` must outlive the transport.
  Network(const Exchange& mprun, Pe self, std::size_t peers);

  [[nodiscard]] unsigned port() const { return os::port_of(listener_); }
  // Once. It fills in the directory's own part, and has `pacing` sleep on the network too.
  std::unique_ptr<Transport> make_transport(Directory directory, Port& port, Pacing& pacing);
  // From now on, a sleep also ends when more can be read from `source`.
  void wake_for(const os::FileDescriptor& source) const;
  void stop() noexcept;

 private:
  const Exchange& mprun_;
  Pe self_;
  os::FileDescriptor listener_;
  os::Epoll epoll_;
  std::optional<DualSleep> sleep_;
};

}  // namespace mpsystem::tcp
