#include "mpsystem/net/receiver.h"

#include <string>

#include "mpsystem/error.h"

namespace mpsystem::net {

Receiver::Receiver(Wire& wire, Context& context, Pe self, Links& links, Sender& sender)
    : wire_(wire),
      context_(context),
      self_(self),
      links_(links),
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
    if (alone && frame.body_size == 0 && link.lane == Lane::data && waiting_.data.empty()) {
      lone_from_ = &link;
      lone_ = frame.records;
    } else {
      enqueue(link, frame.records);
      if (frame.body_size > 0) link.announced.push({frame.body_size});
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
    Body& body = link.announced[0];
    const std::size_t place = place_in_body(body.taken);
    if (into != nullptr) copy_bytes(into, {body.chunk.data() + place, record.size});
    body.taken = place + record.size;
    if (body.taken == body.size) take_body(link);
  } else if (into != nullptr) {
    copy_bytes(into, {link.arrived.front() + sizeof record, record.size});
  }
  pop_record(link, record.size);
}

Chunk Receiver::take_in_place(Pe sender) {
  if (is_lone(Lane::data)) return {};
  Link& link = links_.to(sender, Lane::data);
  const std::size_t size = Record::at(link.arrived.front()).size;
  if (!Record::oversized(size) || link.announced[0].size != size) return {};
  Chunk body = take_body(link);
  pop_record(link, size);
  return body;
}

[[gnu::always_inline]] inline void Receiver::pop_record(Link& link, std::size_t size) {
  link.arrived.pop(Record::footprint(size));
  if (link.arrived.empty()) waiting_[link.lane].erase(link.peer);
  sender_.return_credits(link);
}

// Never straight into the caller's buffer: that receive could not be abandoned if the sender
// stalled, and would hold up every other message.
void Receiver::fetch_bodies(Link& link) {
  for (; link.fetches < link.announced.size(); ++link.fetches) {
    Body& body = link.announced[link.fetches];
    if (!within_body_budget(link.fetches, fetched_bytes_ + body.size)) return;
    body.chunk = context_.heap.acquire(body.size);
    body.request = {wire_, wire_.receive(link.peer, Channel::body, {body.chunk.data(), body.size})};
    fetched_bytes_ += body.size;
  }
}

bool Receiver::first_body_landed(Link& link) {
  fetch_bodies(link);
  Body& body = link.announced[0];
  if (body.request.active()) {
    const std::optional<Completion> completion = body.request.test();
    if (!completion) return false;
    body.damaged = completion->size != body.size;
    context_.pacing.progressed = true;
  }
  if (body.damaged) reject(link.peer, "a body differs from its announced size");
  return true;
}

Chunk Receiver::take_body(Link& link) {
  Body body = link.announced.pop();
  MPSYSTEM_ASSERT(link.fetches > 0 && !body.request.active() && !body.damaged);
  --link.fetches;
  fetched_bytes_ -= body.size;
  return std::move(body.chunk);
}

void Receiver::reject(Pe sender, std::string_view damage) const {
  throw Error(self_,
              "damaged frame from PE " + std::to_string(sender) + ": " + std::string(damage));
}

void Receiver::survey(Backlog& into) const {
  if (is_lone(Lane::data)) into.add_unread(lone_from_->peer, Record::at(lone_.data()).size);
  for (const Lane lane : all_lanes) {
    Pe sender = 0;
    for (std::size_t left = waiting_[lane].size(); left > 0; --left) {
      sender = waiting_[lane].first_from(sender + 1);
      links_.to(sender, lane).arrived.for_each_record([&](const std::byte* record) {
        into.add_unread(sender, Record::at(record).size);
        return Record::footprint(Record::at(record).size);
      });
    }
  }
}

}  // namespace mpsystem::net
