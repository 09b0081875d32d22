// How an agent finds mprun, and how each knows the other: on one host by a Unix socket and the
// user's id, and between hosts by TCP and TLS.
#pragma once

#include "tools/mprun/connection.h"

namespace mpsystem::mprun {

inline constexpr const char* agent_option = "--agent";

// It is on the agents' command lines, so it must hold no secret.
struct Contact {
  std::string name;  // of the Unix socket
  Duration host_timeout{};
  unsigned port = 0;
  std::string fingerprint{};  // of mprun's key
  Words addresses{};

  [[nodiscard]] std::string text() const;
  static Contact parse(const std::string& text);
};

// mprun's end.
struct Listeners {
  explicit Listeners(Duration host_timeout);
  // On the first of `interfaces` that there is, or else on all.
  void listen_to_other_hosts(const Words& interfaces, os::PortRange ports);

  // Its socket is empty if nobody is waiting, or another user was.
  [[nodiscard]] Link accept_from_this_host() const;
  // Anybody may be at its other end.
  [[nodiscard]] Link accept_from_other_host() const;

  Contact contact;
  os::FileDescriptor local;
  os::FileDescriptor network;
  std::optional<Identity> identity;
};

// An agent's end. If it needs a key, it sends mprun a note of that. Throws std::runtime_error.
Link connect_to_mprun(const Contact& contact);

}  // namespace mpsystem::mprun
