// TCP between hosts, and how one end finds that the other host has gone.
#pragma once

#include "mpsystem/os/file_descriptor.h"
#include "mpsystem/types.h"

namespace mpsystem::os {

struct PortRange {
  unsigned first = 0;  // 0 for any
  unsigned last = 0;
};

// These sockets do not block. An address is IPv4 or IPv6, in numbers. A host timeout of zero is
// none.
// With no address, it listens on all of both kinds.
FileDescriptor listen_by_tcp(const std::string& address, PortRange ports);
unsigned port_of(const FileDescriptor& listener);
// Empty if nobody is waiting.
FileDescriptor accept_by_tcp(const FileDescriptor& listener, Duration host_timeout);
// Empty if it fails at once, and errno then says why.
FileDescriptor begin_to_connect(const std::string& address, unsigned port, Duration host_timeout);

void set_option(const FileDescriptor& socket, int level, int name, int value);

// Both kernels probe a quiet link, so a live host is heard even if its processes are stopped or
// read nothing. TCP_USER_TIMEOUT would take a window that stays full for a dead host.
class Silence {
 public:
  static constexpr int checks_per_timeout = 10;

  // Returns whether nothing has come from the other host for that many checks.
  bool check(const FileDescriptor& socket);

 private:
  std::uint32_t segments_ = 0;
  int silent_checks_ = 0;
};

// Whether a connection failed for want of its host, rather than being closed.
bool means_silence(int error);

}  // namespace mpsystem::os
