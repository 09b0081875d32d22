#include "tools/mprun/tcp.h"

#include <arpa/inet.h>
#include <linux/tcp.h>
#include <algorithm>
#include "mpsystem/os/unix_socket.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {
namespace {

// The kernel's own bounds.
constexpr std::int64_t max_probe_interval = 32767;
constexpr int max_probes = 127;
// TCP_SYN_SENT, whose header cannot be included beside the kernel's.
constexpr std::uint8_t connecting = 2;

os::FileDescriptor make_socket() {
  return os::FileDescriptor(
      os::checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
}

sockaddr_in socket_address(const std::string& text, unsigned port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {inet_addr(text.c_str())}, {}};
}

sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

void set_option(const os::FileDescriptor& socket, int level, int name, int value) {
  os::checked(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

void tune(const os::FileDescriptor& socket, Duration host_timeout) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (host_timeout == Duration::zero()) return;
  const auto interval = static_cast<int>(std::clamp<std::int64_t>(
      host_timeout / Silence::checks_per_timeout / std::chrono::seconds(1), 1, max_probe_interval));
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, max_probes);
}

}  // namespace

os::FileDescriptor listen_by_tcp(const std::string& address, PortRange ports) {
  os::FileDescriptor socket = make_socket();
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  for (unsigned port = ports.first;; ++port) {
    sockaddr_in place = socket_address(address, port);
    if (bind(socket.get(), generic(place), sizeof place) == 0) break;
    if (port >= ports.last) os::throw_errno("cannot listen for other hosts");
  }
  os::checked(listen(socket.get(), SOMAXCONN), "listen");
  return socket;
}

unsigned port_of(const os::FileDescriptor& listener) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  os::checked(getsockname(listener.get(), generic(address), &size), "getsockname");
  return ntohs(address.sin_port);
}

os::FileDescriptor accept_by_tcp(const os::FileDescriptor& listener, Duration host_timeout) {
  os::FileDescriptor socket = os::accept_from(listener);
  if (!socket) return {};
  make_nonblocking(socket);
  tune(socket, host_timeout);
  return socket;
}

os::FileDescriptor begin_to_connect(const std::string& address, unsigned port,
                                    Duration host_timeout) {
  os::FileDescriptor socket = make_socket();
  tune(socket, host_timeout);
  sockaddr_in place = socket_address(address, port);
  if (connect(socket.get(), generic(place), sizeof place) != 0 && errno != EINPROGRESS) return {};
  return socket;
}

bool Silence::check(const os::FileDescriptor& socket) {
  tcp_info facts{};
  socklen_t size = sizeof facts;
  os::checked(getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &facts, &size), "TCP_INFO");
  const bool heard = std::exchange(segments_, facts.tcpi_segs_in) != facts.tcpi_segs_in;
  silent_checks_ = heard ? 0 : silent_checks_ + 1;
  // A sandbox's kernel may not count them, and then only TCP itself gives up.
  return (segments_ != 0 || facts.tcpi_state == connecting) && silent_checks_ >= checks_per_timeout;
}

bool means_silence(int error) {
  return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
}

}  // namespace mpsystem::mprun
