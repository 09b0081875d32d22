#include "mpsystem/services/detail/routes.h"

#include <algorithm>
#include <numeric>

namespace mpsystem::detail {

std::vector<Pe> next_hops(const JobInfo& job, Routing routing) {
  std::vector<Pe> hops(job.pe_count);
  std::iota(hops.begin(), hops.end(), Pe{1});
  // A PE that forwards could take the survivors' messages with it.
  if (routing == Routing::direct || job.peer_opcode) return hops;

  std::vector<std::vector<Pe>> residents(std::ranges::max(job.hosts) + 1);
  for (const Pe pe : hops) residents[job.hosts[pe - 1]].push_back(pe);

  // Counting the PEs host by host deals them evenly over the PEs of any other host, whatever its
  // size: 1,000 hosts of one PE do not all enter a large host at its first.
  const std::uint32_t home = job.hosts[job.this_pe - 1];
  auto place = static_cast<std::size_t>(std::ranges::find(residents[home], job.this_pe) -
                                        residents[home].begin());
  for (std::uint32_t host = 0; host < home; ++host) place += residents[host].size();

  for (Pe& hop : hops) {
    const std::uint32_t host = job.hosts[hop - 1];
    if (host != home) hop = residents[host][place % residents[host].size()];
  }
  return hops;
}

}  // namespace mpsystem::detail
