#include "mpsystem/backends/one_host.h"

namespace mpsystem {

Membership one_host_membership(const std::string& backend, Pe self, const shm::Segment& segment,
                               std::size_t cores, std::optional<std::size_t> direct_size,
                               Port& port, Pacing& pacing) {
  Membership membership;
  JobInfo& info = membership.info;
  info.this_pe = self;
  info.pe_count = static_cast<Pe>(segment.slots());
  info.hosts.assign(segment.slots(), 0);
  info.backend = backend;
  info.shared_memory = true;
  pacing = Pacing::on(
      segment.control_block(self - 1).event_count,
      {segment.slots(), cores, std::bind_front(&shm::Segment::at_most_awake, segment)}, false);
  membership.transports.push_back(shm::make_transport(segment, port, pacing, info, direct_size));
  return membership;
}

}  // namespace mpsystem
