#pragma once

#include "mpsystem/backends/meeting.h"
#include "mpsystem/transports/shm/transport.h"

namespace mpsystem {

// A job whose PEs all share memory, for their collectives as for their messages.
class OneHostBackend : public Backend {
 public:
  void begin_tally(std::span<const Tally> for_each_pe) final {
    if (!meeting_->begin_tally(for_each_pe)) return;
    for (std::size_t slot = 0; slot < segment_->slots(); ++slot) {
      segment_->control_block(slot).event_count.notify();
    }
  }
  [[nodiscard]] bool notifies_of_tally() const final { return true; }
  std::optional<Tally> test_tally() final { return meeting_->test_tally(self_); }
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) final {
    meeting_->gather(self_, blob, consume);
  }

 protected:
  // The end of join, once the two below are set.
  Membership join_segment(const std::string& backend, const shm::Segment& segment,
                          std::size_t cores, std::optional<std::size_t> direct_size, Port& port,
                          Pacing& pacing) {
    segment_ = segment;
    Membership membership;
    JobInfo& info = membership.info;
    info.this_pe = self_;
    info.pe_count = static_cast<Pe>(segment.slots());
    info.hosts.assign(segment.slots(), 0);
    info.backend = backend;
    info.shared_memory = true;
    pacing = Pacing::on(
        segment.control_block(self_ - 1).event_count,
        {segment.slots(), cores, std::bind_front(&shm::Segment::at_most_awake, segment)}, false);
    membership.transports.push_back(shm::make_transport(segment, port, pacing, info, direct_size));
    return membership;
  }

  std::optional<Meeting> meeting_;
  Pe self_ = 0;

 private:
  std::optional<shm::Segment> segment_;
};

}  // namespace mpsystem
