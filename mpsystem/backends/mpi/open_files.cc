#include "mpsystem/backends/mpi/open_files.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <string>

#include "mpsystem/os/open_files.h"

namespace mpsystem::mpi {
namespace {

// One end's IP address, as bytes. Empty for any other descriptor.
std::string address_of(int descriptor, int (*get_end)(int, sockaddr*, socklen_t*)) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } end{};
  socklen_t size = sizeof end;
  const auto bytes = [](const auto& address) {
    return std::string(reinterpret_cast<const char*>(&address), sizeof address);
  };
  if (get_end(descriptor, &end.any, &size) != 0) return {};
  if (end.any.sa_family == AF_INET) return bytes(end.v4.sin_addr);
  return end.any.sa_family == AF_INET6 ? bytes(end.v6.sin6_addr) : "";
}

}  // namespace

bool has_tcp_within_host(const std::set<int>& except) {
  return std::ranges::any_of(os::open_files(), [&](int descriptor) {
    if (except.contains(descriptor)) return false;
    const std::string own = address_of(descriptor, getsockname);
    return !own.empty() && own == address_of(descriptor, getpeername);
  });
}

}  // namespace mpsystem::mpi
