#include "tools/mprun/rendezvous.h"

#include <algorithm>
#include <sstream>
#include "mpsystem/os/unix_socket.h"
#include "tools/mprun/notes.h"

namespace mpsystem::mprun {
namespace {

// A handshake with whoever has one of mprun's addresses, as this host sees them.
struct Attempt {
  Link link;
  std::optional<Watch> watch{};
  os::Silence silence{};

  void give_up() {
    watch.reset();
    link = {};
  }
};

// Some of the addresses may lead nowhere, or to another machine, so it tries all at once. While a
// host answers it waits on, as mprun may be suspended.
Link connect_by_tls(const Contact& contact) {
  const Identity identity;
  note::send(note::key, identity.fingerprint());

  EventLoop loop;
  Link proven;
  std::list<Attempt> attempts;
  const auto advance = [&](Attempt& attempt) {
    Tls& tls = *attempt.link.tls;
    if (tls.shake_hands() < 0 && errno == EAGAIN)
      return attempt.watch->await(tls.wants_room() ? EPOLLOUT : EPOLLIN);
    attempt.watch.reset();
    if (tls.peer() == contact.fingerprint && !proven.socket) proven = std::move(attempt.link);
    attempt.give_up();
  };
  for (const std::string& address : contact.addresses) {
    os::FileDescriptor socket = os::begin_to_connect(address, contact.port, contact.host_timeout);
    if (!socket) continue;
    Tls tls(identity, socket, Tls::Role::client);
    Attempt& attempt = attempts.emplace_back(Link{std::move(socket), std::move(tls)});
    attempt.watch.emplace(loop, attempt.link.socket, EPOLLOUT, [&] { advance(attempt); });
  }
  const Ticker ticker(loop, contact.host_timeout / os::Silence::checks_per_timeout, [&] {
    for (Attempt& each : attempts) {
      if (each.watch && each.silence.check(each.link.socket)) each.give_up();
    }
  });
  loop.run_until([&] {
    return proven.socket || std::ranges::none_of(attempts, [](const Attempt& each) {
             return each.watch.has_value();
           });
  });
  return proven;
}

}  // namespace

std::string Contact::text() const {
  return joined({name, std::to_string(host_timeout.count()), std::to_string(port), fingerprint,
                 joined(addresses, ",")},
                ",");
}

Contact Contact::parse(const std::string& text) {
  std::istringstream words(joined(split_at(text, ','), " "));
  Contact contact;
  Duration::rep host_timeout = 0;
  words >> contact.name >> host_timeout >> contact.port >> contact.fingerprint;
  contact.host_timeout = Duration(host_timeout);
  for (std::string address; words >> address;) contact.addresses.push_back(address);
  return contact;
}

Listeners::Listeners(Duration host_timeout)
    : contact{"mprun-" + os::random_name(), host_timeout},
      local(os::listen_on(contact.name, SOCK_STREAM)) {}

void Listeners::listen_to_other_hosts(const Words& interfaces, os::PortRange ports) {
  const std::vector<Interface> all = network_interfaces();
  const auto chosen = std::ranges::find_first_of(all, interfaces, {}, &Interface::name);
  contact.addresses = chosen != all.end() ? Words{chosen->address} : reachable_addresses();
  if (contact.addresses.empty()) return;
  network = os::listen_by_tcp(chosen != all.end() ? chosen->address : "", ports);
  contact.port = os::port_of(network);
  contact.fingerprint = identity.emplace().fingerprint();
}

Link Listeners::accept_from_this_host() const {
  os::FileDescriptor socket = os::accept_from(local);
  return socket && os::peer_is_own_user(socket) ? Link{std::move(socket)} : Link{};
}

Link Listeners::accept_from_other_host() const {
  Link link{os::accept_by_tcp(network, contact.host_timeout)};
  if (link.socket) link.tls.emplace(identity.value(), link.socket, Tls::Role::server);
  return link;
}

Link connect_to_mprun(const Contact& contact) {
  // On another host, anybody may have taken the name.
  if (os::FileDescriptor socket = os::connect_to(contact.name, SOCK_STREAM);
      socket && os::peer_is_own_user(socket)) {
    return {std::move(socket)};
  }
  if (contact.fingerprint.empty()) throw std::runtime_error("cannot connect to mprun");
  if (Link link = connect_by_tls(contact); link.socket) return link;
  throw std::runtime_error("cannot connect to mprun on port " + std::to_string(contact.port) +
                           " of " + joined(contact.addresses, " or "));
}

}  // namespace mpsystem::mprun
