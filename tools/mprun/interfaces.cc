#include "tools/mprun/interfaces.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <algorithm>
#include <array>
#include <memory>

namespace mpsystem::mprun {

std::vector<Interface> network_interfaces(int family) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};  // a sandbox may forbid it
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> found;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    const auto has = [each](unsigned flag) { return (each->ifa_flags & flag) != 0; };
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family || !has(IFF_UP)) continue;
    found.push_back(
        {each->ifa_name, address_text(*each->ifa_addr), has(IFF_LOOPBACK), has(IFF_RUNNING)});
  }
  return found;
}

Words reachable_addresses() {
  constexpr std::size_t most = 128;  // so that they fit in a hello and on a command line
  std::vector<Interface> all = network_interfaces(AF_INET);
  std::ranges::move(network_interfaces(AF_INET6), std::back_inserter(all));

  Words addresses;
  for (const bool has_carrier : {true, false}) {
    for (const Interface& each : all) {
      const bool is_link_local = each.address.find('%') != std::string::npos;
      if (each.has_carrier == has_carrier && !each.is_loopback && !is_link_local &&
          addresses.size() < most)
        addresses.push_back(each.address);
    }
  }
  return addresses;
}

bool is_loopback(const std::string& address) {
  in_addr number{};
  return address == "::1" ||
         (address.starts_with("127.") && inet_pton(AF_INET, address.c_str(), &number) == 1);
}

std::string address_text(const sockaddr& address) {
  std::array<char, NI_MAXHOST> text{};
  const socklen_t size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  const int failure =
      getnameinfo(&address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return failure == 0 ? text.data() : "";
}

}  // namespace mpsystem::mprun
