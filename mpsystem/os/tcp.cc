#include "mpsystem/os/tcp.h"

#include <arpa/inet.h>
#include <linux/tcp.h>

#include <algorithm>

namespace mpsystem::os {
namespace {

// The kernel's own bounds.
constexpr std::int64_t max_probe_interval = 32767;
constexpr int max_probes = 127;
// TCP_SYN_SENT, whose header cannot be included beside the kernel's.
constexpr std::uint8_t connecting = 2;

class Endpoint {
 public:
  Endpoint() = default;
  Endpoint(const std::string& address, unsigned port) {
    const in_port_t number = htons(static_cast<std::uint16_t>(port));
    if (in_addr old{}; inet_pton(AF_INET, address.c_str(), &old) == 1) {
      place_.v4 = {AF_INET, number, old, {}};
    } else if (inet_pton(AF_INET6, address.c_str(), &place_.v6.sin6_addr) == 1) {
      place_.v6.sin6_family = AF_INET6;
      place_.v6.sin6_port = number;
    }
  }

  sockaddr* get() { return &place_.any; }
  [[nodiscard]] int family() const { return place_.any.sa_family; }
  [[nodiscard]] unsigned port() const {
    return ntohs(family() == AF_INET ? place_.v4.sin_port : place_.v6.sin6_port);
  }
  static constexpr socklen_t size = sizeof(sockaddr_in6);

 private:
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } place_{};
};

// Empty if it fails.
FileDescriptor make_socket(int family) {
  return FileDescriptor(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

void tune(const FileDescriptor& socket, Duration host_timeout) {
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

void set_option(const FileDescriptor& socket, int level, int name, int value) {
  checked(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

FileDescriptor listen_by_tcp(const std::string& address, PortRange ports) {
  const char* const step = "cannot listen for other hosts";
  const int family = address.empty() ? AF_INET6 : Endpoint(address, 0).family();
  FileDescriptor socket = make_socket(family);
  // The kernel may have been started without IPv6.
  if (!socket && address.empty() && errno == EAFNOSUPPORT) return listen_by_tcp("0.0.0.0", ports);
  if (!socket) throw_errno(step);
  if (family == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  for (unsigned port = ports.first;; ++port) {
    Endpoint place(address.empty() ? "::" : address, port);
    if (bind(socket.get(), place.get(), Endpoint::size) == 0) break;
    if (port >= ports.last) throw_errno(step);
  }
  checked(listen(socket.get(), SOMAXCONN), step);
  return socket;
}

unsigned port_of(const FileDescriptor& listener) {
  Endpoint place;
  socklen_t size = Endpoint::size;
  checked(getsockname(listener.get(), place.get(), &size), "getsockname");
  return place.port();
}

FileDescriptor accept_by_tcp(const FileDescriptor& listener, Duration host_timeout) {
  FileDescriptor socket(uninterrupted(
      [&] { return accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); }));
  // Linux also reports the errors of the caller's connection here, and those are not ours.
  if (!socket && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM ||
                  errno == EBADF || errno == EPERM)) {
    throw_errno("accept");
  }
  if (socket) tune(socket, host_timeout);
  return socket;
}

FileDescriptor begin_to_connect(const std::string& address, unsigned port, Duration host_timeout) {
  Endpoint place(address, port);
  FileDescriptor socket = make_socket(place.family());
  if (!socket) return {};
  tune(socket, host_timeout);
  if (connect(socket.get(), place.get(), Endpoint::size) == 0 || errno == EINPROGRESS)
    return socket;
  const int error = errno;
  socket = {};
  errno = error;
  return {};
}

bool Silence::check(const FileDescriptor& socket) {
  tcp_info facts{};
  socklen_t size = sizeof facts;
  checked(getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &facts, &size), "TCP_INFO");
  const bool heard = std::exchange(segments_, facts.tcpi_segs_in) != facts.tcpi_segs_in;
  // If both ends are full, they probe ever more rarely, but each probe is answered.
  const bool rests = facts.tcpi_backoff > 0 && facts.tcpi_probes == 0 && facts.tcpi_unacked == 0;
  silent_checks_ = heard || rests ? 0 : silent_checks_ + 1;
  // A sandbox's kernel may not count them, and then only TCP itself gives up.
  return (segments_ != 0 || facts.tcpi_state == connecting) && silent_checks_ >= checks_per_timeout;
}

bool means_silence(int error) {
  return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
}

}  // namespace mpsystem::os
