#include "tools/mprun/rendezvous.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <algorithm>
#include <array>
#include <memory>
#include <sstream>
#include "mpsystem/os/unix_socket.h"

namespace mpsystem::mprun {
namespace {

constexpr int milliseconds_to_connect = 30'000;

os::FileDescriptor make_tcp_socket() {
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

// Probes find a host that has gone while the job is quiet, in about as long as TCP retransmits.
void tune(const os::FileDescriptor& socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 60);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 14);
}

}  // namespace

std::vector<Interface> network_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};  // a sandbox may forbid it
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> found;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    const auto* const address = reinterpret_cast<const sockaddr_in*>(each->ifa_addr);
    if (address == nullptr || address->sin_family != AF_INET || (each->ifa_flags & IFF_UP) == 0)
      continue;
    found.push_back(
        {each->ifa_name, inet_ntoa(address->sin_addr), (each->ifa_flags & IFF_LOOPBACK) != 0});
  }
  return found;
}

std::string Contact::text() const {
  std::string all = name + "," + key + "," + std::to_string(port);
  for (const std::string& address : addresses) all += "," + address;
  return all;
}

Contact Contact::parse(const std::string& text) {
  std::string spaced = text;
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  Contact contact;
  words >> contact.name >> contact.key >> contact.port;
  for (std::string address; words >> address;) contact.addresses.push_back(address);
  return contact;
}

Listeners::Listeners()
    : contact{"mprun-" + os::random_name(), os::random_name(), 0, {}},
      local(os::listen_on(contact.name, SOCK_STREAM)) {}

void Listeners::listen_to_other_hosts(const Words& interfaces, const std::string& ports) {
  const std::vector<Interface> all = network_interfaces();
  const auto chosen = std::ranges::find_first_of(all, interfaces, {}, &Interface::name);
  for (const Interface& each : all) {
    if (chosen != all.end() ? &each == &*chosen : !each.is_loopback)
      contact.addresses.push_back(each.address);
  }
  if (contact.addresses.empty()) return;

  unsigned port = 0;
  unsigned last = 0;
  char colon = 0;
  std::istringstream(ports) >> port >> colon >> last;
  network = make_tcp_socket();
  set_option(network, SOL_SOCKET, SO_REUSEADDR, 1);
  sockaddr_in address{};
  for (;; ++port) {
    address = socket_address(chosen != all.end() ? chosen->address : "0.0.0.0", port);
    if (bind(network.get(), generic(address), sizeof address) == 0) break;
    if (port >= std::min(last, 65535U)) os::throw_errno("cannot listen for other hosts");
  }
  os::checked(listen(network.get(), SOMAXCONN), "listen");
  socklen_t size = sizeof address;
  os::checked(getsockname(network.get(), generic(address), &size), "getsockname");
  contact.port = ntohs(address.sin_port);
}

os::FileDescriptor Listeners::accept_from_other_host() const {
  os::FileDescriptor socket = os::accept_from(network);
  if (socket) {
    tune(socket);
    os::send_with(socket, contact.name, -1, MSG_DONTWAIT);  // if that fails, so will the first read
  }
  return socket;
}

// Some of the addresses may lead nowhere, or to another machine, so it tries all at once and takes
// the one that answers with the job's name.
os::FileDescriptor connect_to_mprun(const Contact& contact) {
  if (os::FileDescriptor socket = os::connect_to(contact.name, SOCK_STREAM)) return socket;

  std::vector<os::FileDescriptor> sockets;
  std::vector<pollfd> attempts;
  for (const std::string& text : contact.addresses) {
    os::FileDescriptor socket = make_tcp_socket();
    set_option(socket, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(contact.name.size()));
    sockaddr_in address = socket_address(text, contact.port);
    if (connect(socket.get(), generic(address), sizeof address) != 0 && errno != EINPROGRESS)
      continue;
    attempts.push_back({socket.get(), POLLIN, 0});
    sockets.push_back(std::move(socket));
  }
  // One that has connected waits on, as mprun may be suspended.
  const auto worth_waiting = [&](const pollfd& each) {
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    return getpeername(each.fd, generic(peer), &size) == 0;
  };
  for (std::size_t left = attempts.size(); left > 0;) {
    const int ready = os::uninterrupted(
        [&] { return poll(attempts.data(), attempts.size(), milliseconds_to_connect); });
    if (os::checked(ready, "poll") == 0 && std::ranges::none_of(attempts, worth_waiting)) break;
    for (std::size_t index = 0; index < attempts.size(); ++index) {
      if (attempts[index].revents == 0) continue;
      std::string name(contact.name.size(), '\0');
      if (read(attempts[index].fd, name.data(), name.size()) > 0 && name == contact.name) {
        set_option(sockets[index], SOL_SOCKET, SO_RCVLOWAT, 1);
        tune(sockets[index]);
        return std::move(sockets[index]);
      }
      attempts[index].fd = -1;
      --left;
    }
  }
  return {};
}

void limit_silence(const os::FileDescriptor& socket, std::chrono::seconds limit) {
  const auto seconds = static_cast<int>(limit.count());
  // It fails on a Unix socket, which needs none of this.
  if (setsockopt(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds) != 0) return;
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds / 3);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds / 3);
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, seconds * 1000);
}

}  // namespace mpsystem::mprun
