#include "mpsystem/net/receiver.h"

#include <string>

#include "mpsystem/error.h"

namespace mpsystem::net {

Receiver::Receiver(Wire& wire, Context& context, Pe self, Links& links, BlockPool& pool,
                   Sender& sender)
    : wire_(wire),
      context_(context),
      self_(self),
      links_(links),
      pool_(pool),
      sender_(sender),
      posted_{{wire, Channel::data}, {wire, Channel::system}} {}

bool Receiver::unpack(Lane lane, const PostedReceives::Landed& landed) {
  const auto decoded = decode_frame(lane, landed.bytes);
  const Frame* const frame = std::get_if<Frame>(&decoded);
  // A damaged frame stays where it is, so every later call fails in the same way.
  if (frame == nullptr) reject(landed.sender, std::get<const char*>(decoded));

  while (lane == Lane::data && overtook_system_frame(landed.sender, frame->header)) {
    if (!harvest(Lane::system)) return false;
  }
  accept(landed.sender, *frame);
  posted_[lane].pop();
  ++context_.frames_arrived;
  context_.pacing.progressed = true;
  return true;
}

// The channels are independent, but data must not pass a system message that was sent before it.
bool Receiver::overtook_system_frame(Pe sender, const FrameHeader& header) const {
  const Link* const system = links_.find(sender, Lane::system);
  const std::uint32_t seen = system == nullptr ? 0 : system->frames_seen;
  return static_cast<std::int32_t>(header.value - seen) > 0;
}

[[gnu::always_inline]] inline void Receiver::accept(Pe sender, const Frame& frame) {
  const FrameHeader& header = frame.header;
  if (header.kind == FrameKind::signal) {
    context_.signals.push_back({header.signal, sender, static_cast<std::int32_t>(header.value)});
    return;
  }
  Link& link = links_.to(sender, header.lane);
  const int spent = credit_window - static_cast<int>(link.credits) + (link.overdrawn ? 1 : 0);
  if (header.credits > spent) reject(sender, "credits that were not owed");
  if (header.kind == FrameKind::messages) {
    // A quitting PE's last system frame needs none.
    if (link.credits_owed >= credit_window + (link.lane == Lane::system ? 1 : 0)) {
      reject(sender, "sent without a credit");
    }
    const bool alone =
        frame.records.size() == sizeof(Record) + Record::at(frame.records.data()).size;
    if (alone && link.lane == Lane::data && waiting_.data.empty()) {
      lone_from_ = &link;
      lone_ = frame.records;
    } else {
      enqueue(link, frame.records);
    }
    ++link.frames_seen;
    ++link.credits_owed;
    sender_.return_credits(link);
  }
  link.credits += header.credits;
}

void Receiver::enqueue(Link& link, Bytes records) {
  const bool was_empty = link.arrived.empty();
  copy_bytes(link.arrived.push(records.size()), records);
  if (was_empty) waiting_[link.lane].insert(link.peer);
}

void Receiver::take_queued(Link& link, std::byte* into) {
  MPSYSTEM_AUDIT(waiting_[link.lane].contains(link.peer));
  const Record record = Record::at(link.arrived.front());
  if (Record::oversized(record.size)) {
    take_body(link, record.size, into);
  } else if (into != nullptr) {
    copy_bytes(into, {link.arrived.front() + sizeof record, record.size});
  }
  link.arrived.pop(Record::footprint(record.size));
  if (link.arrived.empty()) waiting_[link.lane].erase(link.peer);
  sender_.return_credits(link);
}

// Never straight into the caller's buffer: that receive could not be abandoned if the sender
// stalled, and would hold up every other message.
bool Receiver::fetch_body(Link& link, std::size_t size) {
  Body& fetch = link.fetch;
  if (!fetch.block) {
    fetch = {pool_.acquire(size), {}, 0};
    fetch.request = {wire_, wire_.receive(link.peer, Channel::body, {fetch.block.data(), size})};
    ++fetches_;
  }
  if (fetch.request.active()) {
    const std::optional<Completion> completion = fetch.request.test();
    if (!completion) return false;
    fetch.size = completion->size;
    --fetches_;
    context_.pacing.progressed = true;
  }
  if (fetch.size != size) reject(link.peer, "a body differs from its announced size");
  return true;
}

void Receiver::take_body(Link& link, std::size_t size, std::byte* into) {
  MPSYSTEM_ASSERT(!link.fetch.request.active() && link.fetch.size == size);
  if (into != nullptr) copy_bytes(into, {link.fetch.block.data(), size});
  pool_.release(std::move(link.fetch.block));
}

void Receiver::reject(Pe sender, std::string_view damage) const {
  throw Error(self_,
              "damaged frame from PE " + std::to_string(sender) + ": " + std::string(damage));
}

}  // namespace mpsystem::net
