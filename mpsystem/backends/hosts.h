// What every backend works out from where its PEs are. `placements` is in the order of the PEs.
#pragma once

#include <map>
#include <vector>

#include "mpsystem/os/cores.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem {

// As JobInfo::hosts. PEs share a host if they have the same `host`.
template <typename Placement>
std::vector<std::uint32_t> number_hosts(const std::vector<Placement>& placements) {
  std::map<decltype(Placement::host), std::uint32_t> numbers;
  std::vector<std::uint32_t> hosts;
  hosts.reserve(placements.size());
  for (const Placement& each : placements) {
    hosts.push_back(numbers.try_emplace(each.host, numbers.size()).first->second);
  }
  return hosts;
}

template <typename Placement>
HostLoad load_on_host_of(Pe pe, const std::vector<Placement>& placements) {
  os::Cores cores;
  std::size_t pes = 0;
  for (const Placement& each : placements) {
    if (each.host != placements[pe - 1].host) continue;
    cores.add(each.cores);
    ++pes;
  }
  return {pes, cores.count()};
}

}  // namespace mpsystem
