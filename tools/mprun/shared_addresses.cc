#include "tools/mprun/shared_addresses.h"

#include <algorithm>
#include <filesystem>

namespace mpsystem::mprun {
namespace {

constexpr std::size_t max_interfaces = 512;  // so that they fit in a hello

}  // namespace

void SharedAddresses::describe_this_host(Hello& hello) {
  hello.interfaces = network_interfaces();
  std::erase_if(hello.interfaces, [](const Interface& each) { return each.is_loopback; });
  hello.interfaces.resize(std::min(hello.interfaces.size(), max_interfaces));
  std::error_code absent;
  hello.has_fast_network = !std::filesystem::is_empty("/sys/class/infiniband", absent) && !absent;
}

void SharedAddresses::add(const Hello& hello) {
  std::set<std::string> addresses;
  for (const Interface& each : hello.interfaces) addresses.insert(each.address);
  if (!hosts_.emplace(Words(addresses.begin(), addresses.end()), hello).second) return;
  for (const std::string& address : addresses) holders_[address].push_back(hello.host);
}

bool SharedAddresses::is_shared(const Interface& interface) const {
  return holders_.at(interface.address).size() > 1;
}

// MPI uses the first address of each.
Words SharedAddresses::usable_interfaces(const Hello& hello) const {
  Words names;
  std::set<std::string> seen;
  for (const Interface& each : hello.interfaces) {
    const std::string name = each.name.substr(0, each.name.find(':'));  // without a label
    if (seen.insert(name).second && each.has_carrier && !is_shared(each)) names.push_back(name);
  }
  return names;
}

Words SharedAddresses::variables_for(const Hello& hello) const {
  const bool shares =
      std::ranges::any_of(hello.interfaces, [&](auto& each) { return is_shared(each); });
  const Words usable = usable_interfaces(hello);
  if (!shares || hello.has_fast_network || usable.empty()) return {};
  return {"UCX_NET_DEVICES=" + joined(usable, ",")};
}

std::string SharedAddresses::advice() const {
  for (const auto& [addresses, hello] : hosts_) {
    const Words usable = usable_interfaces(hello);
    for (const Interface& each : hello.interfaces) {
      if (!each.has_carrier || !is_shared(each) || usable.empty()) continue;
      const Words& names = holders_.at(each.address);
      return "hosts " + names[0] + " and " + names[1] + " both have the address " + each.address +
             ", on " + each.name +
             ". If MPI could not connect, keep it off that interface, as with " +
             "UCX_NET_DEVICES=" + usable.front() +
             " or OMPI_MCA_btl_tcp_if_include=" + usable.front();
    }
  }
  return {};
}

}  // namespace mpsystem::mprun
