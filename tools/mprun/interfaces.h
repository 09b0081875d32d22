// This host's network interfaces.
#pragma once

#include <sys/socket.h>
#include <tuple>
#include "tools/mprun/text.h"

namespace mpsystem::mprun {

// One for each address of an interface that is up.
struct Interface {
  std::string name;
  std::string address;
  bool is_loopback = false;
  bool has_carrier = false;

  auto fields() { return std::tie(name, address, is_loopback, has_carrier); }
  bool operator==(const Interface&) const = default;
};

std::vector<Interface> network_interfaces(int family = AF_INET);

// Those of both kinds at which another host might reach this one, the likeliest first.
Words reachable_addresses();
bool is_loopback(const std::string& address);

// As in Interface. Empty if it is no internet address.
std::string address_text(const sockaddr& address);

}  // namespace mpsystem::mprun
