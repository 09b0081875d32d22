#include "tools/mprun/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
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

std::string address_text(const sockaddr& address) {
  std::array<char, NI_MAXHOST> text{};
  const socklen_t size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  const int failure =
      getnameinfo(&address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return failure == 0 ? text.data() : "";
}

}  // namespace mpsystem::mprun
