// How an agent finds mprun: by a Unix socket on its host, and from other hosts by TCP, as MPI's own
// daemons find mpirun.
#pragma once

#include "mpsystem/os/file_descriptor.h"
#include "mpsystem/types.h"
#include "tools/mprun/environment.h"

namespace mpsystem::mprun {

inline constexpr const char* agent_option = "--agent";
inline constexpr const char* contact_variable = "MPRUN_CONTACT";

struct Interface {
  std::string name;
  std::string address;  // IPv4
  bool is_loopback = false;
};

std::vector<Interface> network_interfaces();

struct Contact {
  std::string name;  // of the Unix socket. mprun also says it first on a TCP connection.
  std::string key;   // an agent's proof that it is one
  unsigned port = 0;
  Words addresses;

  [[nodiscard]] std::string text() const;
  static Contact parse(const std::string& text);
};

// mprun's end.
struct Listeners {
  Listeners();
  // On the first of `interfaces` that there is, or else on all. `ports` is LOW:HIGH, or empty for
  // any.
  void listen_to_other_hosts(const Words& interfaces, const std::string& ports);
  // Empty if nobody is waiting.
  [[nodiscard]] os::FileDescriptor accept_from_other_host() const;

  Contact contact;
  os::FileDescriptor local;
  os::FileDescriptor network;
};

// An agent's end. Empty if mprun cannot be reached.
os::FileDescriptor connect_to_mprun(const Contact& contact);

// Makes a TCP connection fail once the other host has been silent for about this long.
void limit_silence(const os::FileDescriptor& socket, std::chrono::seconds limit);

}  // namespace mpsystem::mprun
