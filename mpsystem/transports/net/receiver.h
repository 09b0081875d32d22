#pragma once

#include <string_view>

#include "mpsystem/os/memory.h"
#include "mpsystem/transports/net/decode.h"
#include "mpsystem/transports/net/flow.h"
#include "mpsystem/transports/net/posted_receives.h"
#include "mpsystem/transports/net/sender.h"

namespace mpsystem::net {

// Moves frames off the wire into their flows, and offers the flows' messages in turn.
class Receiver {
 public:
  Receiver(Wire& wire, Port& port, Pe self, Flows& flows, Sender& sender);

  // Takes one frame off a lane's tag, if there is one.
  bool harvest(Lane lane) {
    if (is_lone(lane)) {
      enqueue(*lone_from_, lone_);
      lone_from_ = nullptr;
    }
    const PostedReceives::Landed* const landed = posted_[lane].front();
    return landed != nullptr && unpack(lane, *landed);
  }

  // Describes the lane's next message in `offer`, if one is ready.
  bool describe_next(Offer& offer, Pe turn);
  void take(Lane lane, Pe sender, std::byte* into);
  Chunk take_in_place(Pe sender);
  void survey(Survey& into) const;

  [[nodiscard]] bool has_messages(Lane lane) const {
    return !waiting_[lane].empty() || is_lone(lane);
  }
  [[nodiscard]] bool fetching() const { return fetched_bytes_ > 0 || sink_is_busy_; }
  [[nodiscard]] bool has_trials() const { return !trials_.empty(); }
  void receive_trials();

 private:
  [[nodiscard]] bool is_lone(Lane lane) const {
    return lane == Lane::data && lone_from_ != nullptr;
  }
  bool unpack(Lane lane, const PostedReceives::Landed& landed);
  [[nodiscard]] bool overtook_system_frame(Pe sender, const FrameHeader& header) const;
  void accept(Pe sender, const Frame& frame);

  void add_slice(Flow& flow, Bytes records);
  void enqueue(Flow& flow, Bytes records);
  void take_queued(Flow& flow, std::byte* into);
  void pop_record(Flow& flow, std::size_t size);
  void fetch_bodies(Flow& flow);
  Request receive_piece(const Flow& flow, Buffer into);
  bool first_body_landed(Flow& flow);
  Chunk take_body(Flow& flow);
  [[noreturn]] void reject(Pe sender, std::string_view damage) const;

  Wire& wire_;
  Port& port_;
  Pe self_;
  Flows& flows_;
  Sender& sender_;
  PerLane<PostedReceives> posted_;
  PerLane<PeSet> waiting_;         // the peers whose flows have messages
  std::size_t fetched_bytes_ = 0;  // of all bodies from their receive until they are taken
  // They are received one at a time, to be dropped.
  Fifo<Pe> trials_;
  Block trial_sink_{slice_capacity};
  Request trial_;

  // In quit, bodies land here, one piece at a time. Until then it is only address space.
  os::Mapping sink_ = os::Mapping::anonymous(piece_size);
  bool sink_is_busy_ = false;

  // A data message that came alone, with none waiting, is read where it landed. It joins its flow's
  // queue only if it is still there at the next harvest, which reuses that place.
  Flow* lone_from_ = nullptr;
  Bytes lone_;
};

inline bool Receiver::describe_next(Offer& offer, Pe turn) {
  if (is_lone(offer.lane)) {
    const Record record = Record::at(lone_.data());
    offer.envelope = {lone_from_->peer, record.opcode, record.size};
    return true;
  }
  const PeSet& waiting = waiting_[offer.lane];
  for (std::size_t untried = waiting.size(); untried > 0; --untried) {
    Flow& flow = flows_.to(waiting.first_from(turn), offer.lane);
    const Record record = Record::at(flow.arrived.front());
    if (!Record::oversized(record.size) || first_body_landed(flow)) {
      offer.envelope = {flow.peer, record.opcode, record.size};
      return true;
    }
    turn = flow.peer + 1;
  }
  return false;
}

inline void Receiver::take(Lane lane, Pe sender, std::byte* into) {
  if (!is_lone(lane)) return take_queued(flows_.to(sender, lane), into);
  MPSYSTEM_AUDIT(lone_from_->peer == sender && waiting_.data.empty());
  lone_from_ = nullptr;
  if (into != nullptr) copy_bytes(into, lone_.subspan(sizeof(Record)));
}

}  // namespace mpsystem::net
