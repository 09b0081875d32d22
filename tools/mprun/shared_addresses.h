#pragma once

#include <map>
#include <set>
#include "tools/mprun/message.h"

namespace mpsystem::mprun {

// Addresses that several of the job's hosts have, as on Docker's bridge. A PE that calls another
// host at one of them reaches its own.
class SharedAddresses {
 public:
  // What the agent of a PE says of its host.
  static void describe_this_host(Hello& hello);

  void add(const Hello& hello);

  // NAME=VALUE that keep UCX off them on this host. None if it needs none, or has a fast network,
  // which a list of interfaces would shut out.
  [[nodiscard]] Words variables_for(const Hello& hello) const;
  // For a job that fails. Empty if no address is shared.
  [[nodiscard]] std::string advice() const;

 private:
  [[nodiscard]] bool is_shared(const Interface& interface) const;
  [[nodiscard]] Words usable_interfaces(const Hello& hello) const;

  std::map<Words, Hello> hosts_;          // by their addresses, as names may be alike
  std::map<std::string, Words> holders_;  // the names of the hosts that have an address
};

}  // namespace mpsystem::mprun
