#include "mpsystem/transports/net/receiver.h"

#include <string>

#include "mpsystem/error.h"

namespace mpsystem::net {

Receiver::Receiver(Wire& wire, Port& port, Pe self, Flows& flows, Sender& sender)
    : wire_(wire),
      port_(port),
      self_(self),
      flows_(flows),
      sender_(sender),
      posted_{{wire, Tag::data}, {wire, Tag::system}} {}

bool Receiver::unpack(Lane lane, const PostedReceives::Landed& landed) {
  const auto decoded = decode_frame(lane, landed.bytes);
  const Frame* const frame = std::get_if<Frame>(&decoded);
  // A damaged frame stays where it is, so every later call fails in the same way.
  if (frame == nullptr) reject(landed.sender, std::get<const char*>(decoded));

  while (lane == Lane::data && overtook_system_frame(landed.sender, frame->header)) {
    if (!harvest(Lane::system)) return false;
  }
  accept(landed.sender, *frame);
  port_.count_arrived(landed.sender);
  posted_[lane].pop();
  port_.note_progress();
  return true;
}

// The tags are independent, but data must not pass a system message that was sent before it.
bool Receiver::overtook_system_frame(Pe sender, const FrameHeader& header) const {
  const Flow* const system = flows_.find(sender, Lane::system);
  const std::uint32_t seen = system == nullptr ? 0 : system->frames_seen;
  return static_cast<std::int32_t>(header.value - seen) > 0;
}

[[gnu::always_inline]] inline void Receiver::accept(Pe sender, const Frame& frame) {
  const FrameHeader& header = frame.header;
  if (header.kind == FrameKind::cue) {
    port_.deliver({header.cue, sender, static_cast<std::int32_t>(header.value)});
    return;
  }
  if (header.kind == FrameKind::trial) {
    trials_.push(sender);
    return receive_trials();
  }
  Flow& flow = flows_.to(sender, header.lane);
  const int spent = credit_window - static_cast<int>(flow.credits) + (flow.overdrawn ? 1 : 0);
  if (header.credits > spent) reject(sender, "credits that were not owed");
  if (header.kind != FrameKind::credit) {
    // A quitting PE's last system frame needs none.
    if (flow.credits_owed >= credit_window + (flow.lane == Lane::system ? 1 : 0)) {
      reject(sender, "sent without a credit");
    }
    const bool alone =
        frame.records.size() == sizeof(Record) + Record::at(frame.records.data()).size;
    if (header.kind == FrameKind::slice) {
      add_slice(flow, frame.records);
    } else if (flow.slices.size > 0) {
      reject(sender, "a message among the slices of another");
    } else if (alone && frame.body_size == 0 && flow.lane == Lane::data && waiting_.data.empty()) {
      lone_from_ = &flow;
      lone_ = frame.records;
    } else {
      enqueue(flow, frame.records);
      if (frame.body_size > 0) flow.announced.push({frame.body_size});
    }
    ++flow.frames_seen;
    ++flow.credits_owed;
    sender_.return_credits(flow);
  }
  flow.credits += header.credits;
}

void Receiver::receive_trials() {
  for (; !trials_.empty(); trials_.pop()) {
    if (!trial_.active())
      trial_ = {wire_, wire_.receive(trials_[0], Tag::trial, {trial_sink_.data(), slice_capacity})};
    if (!trial_.finished()) return;
  }
}

void Receiver::add_slice(Flow& flow, Bytes records) {
  const std::size_t size = Record::at(records.data()).size;
  const Bytes part = records.subspan(sizeof(Record));
  Body& body = flow.slices;
  if (body.size == 0) {
    body = {.size = size,
            .chunk = port_.discarding() ? Chunk() : port_.allocate(size),
            .is_sliced = true};
  }
  if (size != body.size || part.size() > size - body.landed)
    reject(flow.peer, "a slice of another message");
  if (body.chunk) copy_bytes(body.chunk.data() + body.landed, part);
  body.landed += part.size();
  if (body.landed < size) return;
  enqueue(flow, records.first(sizeof(Record)));
  flow.sliced_unread += size;
  flow.announced.push(std::exchange(body, {}));
}

void Receiver::enqueue(Flow& flow, Bytes records) {
  const bool was_empty = flow.arrived.empty();
  copy_bytes(flow.arrived.push(records.size()), records);
  if (was_empty) waiting_[flow.lane].insert(flow.peer);
}

void Receiver::take_queued(Flow& flow, std::byte* into) {
  MPSYSTEM_AUDIT(waiting_[flow.lane].contains(flow.peer));
  const Record record = Record::at(flow.arrived.front());
  if (Record::oversized(record.size)) {
    Body& body = flow.announced[0];
    const std::size_t place = place_in_body(body.taken);
    if (into != nullptr) copy_bytes(into, {body.chunk.data() + place, record.size});
    body.taken = place + record.size;
    if (body.taken == body.size) take_body(flow);
  } else if (into != nullptr) {
    copy_bytes(into, {flow.arrived.front() + sizeof record, record.size});
  }
  pop_record(flow, record.size);
}

Chunk Receiver::take_in_place(Pe sender) {
  if (is_lone(Lane::data)) return {};
  Flow& flow = flows_.to(sender, Lane::data);
  const std::size_t size = Record::at(flow.arrived.front()).size;
  if (!Record::oversized(size) || flow.announced[0].size != size) return {};
  Chunk body = take_body(flow);
  pop_record(flow, size);
  return body;
}

[[gnu::always_inline]] inline void Receiver::pop_record(Flow& flow, std::size_t size) {
  flow.arrived.pop(Record::footprint(size));
  if (flow.arrived.empty()) waiting_[flow.lane].erase(flow.peer);
  sender_.return_credits(flow);
}

// Never straight into the caller's buffer: that receive could not be abandoned if the sender
// stalled, and would hold up every other message.
void Receiver::fetch_bodies(Flow& flow) {
  for (; flow.fetches < flow.announced.size(); ++flow.fetches) {
    Body& body = flow.announced[flow.fetches];
    if (body.is_sliced) continue;
    if (!within_body_budget(flow.fetches, fetched_bytes_ + body.size)) return;
    body.chunk = port_.allocate(body.size);
    body.post_pieces([&](Buffer piece) { return receive_piece(flow, piece); });
    fetched_bytes_ += body.size;
  }
}

Request Receiver::receive_piece(const Flow& flow, Buffer into) {
  return {wire_, wire_.receive(flow.peer, Tag::body, into)};
}

bool Receiver::first_body_landed(Flow& flow) {
  if (!port_.discarding()) fetch_bodies(flow);
  Body& body = flow.announced[0];
  while (body.landed < body.size && !body.damaged) {
    const std::size_t expected = body.piece_at(body.landed);
    if (!body.request.active() && body.chunk) body.request = body.later.pop();
    if (!body.request.active()) {
      if (std::exchange(sink_is_busy_, true)) return false;
      body.request = receive_piece(flow, {sink_.data(), expected});
    }
    const std::optional<Completion> completion = body.request.test();
    if (!completion) return false;
    if (!body.chunk) sink_is_busy_ = false;
    body.damaged = completion->size != expected;
    body.landed += expected;
    port_.note_progress();
  }
  if (body.damaged) reject(flow.peer, "a body differs from its announced size");
  return true;
}

Chunk Receiver::take_body(Flow& flow) {
  Body body = flow.announced.pop();
  MPSYSTEM_ASSERT(body.landed == body.size && !body.damaged);
  if (flow.fetches > 0) --flow.fetches;
  if (body.is_sliced) {
    flow.sliced_unread -= body.size;
  } else if (body.chunk) {
    fetched_bytes_ -= body.size;
  }
  return std::move(body.chunk);
}

void Receiver::reject(Pe sender, std::string_view damage) const {
  throw Error(self_,
              "damaged frame from PE " + std::to_string(sender) + ": " + std::string(damage));
}

void Receiver::survey(Survey& into) const {
  if (is_lone(Lane::data)) into.add_unread(lone_from_->peer, Record::at(lone_.data()).size);
  for (const Lane lane : all_lanes) {
    Pe sender = 0;
    for (std::size_t left = waiting_[lane].size(); left > 0; --left) {
      sender = waiting_[lane].first_from(sender + 1);
      flows_.to(sender, lane).arrived.for_each_record([&](const std::byte* record) {
        into.add_unread(sender, Record::at(record).size);
        return Record::footprint(Record::at(record).size);
      });
    }
  }
}

}  // namespace mpsystem::net
