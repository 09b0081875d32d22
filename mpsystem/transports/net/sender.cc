#include "mpsystem/transports/net/sender.h"

#include <bit>
#include <utility>

namespace mpsystem::net {
namespace {

// In a long burst, copied messages of up to a quarter of this size share a body.
constexpr std::size_t shared_body_capacity = std::size_t{512} << 10;

bool can_post(Flow& flow) { return flow.credits > 0 && flow.flight.finished(); }

// How many frames and bodies a flow will have sent when all that it holds now has gone.
class FlowMark {
 public:
  FlowMark() = default;
  explicit FlowMark(const Flow& flow)
      : flow_(&flow),
        frames_(flow.frames_posted + (flow.filling.empty() ? 0 : 1)),
        bodies_(flow.bodies_sent + static_cast<std::uint32_t>(flow.bodies.size()) +
                (flow.filling_body.chunk ? 1 : 0)) {}

  [[nodiscard]] bool is_reached() const {
    return flow_ == nullptr ||
           (reaches(flow_->frames_posted - (flow_->flight.active() ? 1 : 0), frames_) &&
            reaches(flow_->bodies_sent, bodies_));
  }

 private:
  // The counts wrap.
  static bool reaches(std::uint32_t count, std::uint32_t mark) {
    return static_cast<std::int32_t>(count - mark) >= 0;
  }

  const Flow* flow_ = nullptr;
  std::uint32_t frames_ = 0;
  std::uint32_t bodies_ = 0;
};

}  // namespace

bool Sender::try_send(Flow& flow, Opcode opcode, Bytes payload) {
  MPSYSTEM_AUDIT(!stopped_);
  flow.refused = !make_room(flow, payload.size());
  if (flow.refused) return false;
  if (Record::oversized(payload.size())) {
    send_oversized(flow, opcode, payload);
    return true;
  }

  note_busy(flow);
  flow.filling.append(opcode, payload);
  if (flow.lane == Lane::data && !flow.burst.may_be_long(epoch_)) {
    post_frame(flow);
    flow.burst.add(wire_.now(), epoch_);
  } else if (flow.lane == Lane::system || !flow.burst.add(wire_.now(), epoch_)) {
    post_frame(flow);
  } else {
    note_held(flow);
  }
  return true;
}

bool Sender::try_send_body(Flow& flow, Opcode opcode, Chunk& chunk, std::size_t size) {
  MPSYSTEM_AUDIT(!stopped_);
  if (flow.filling_body.chunk && !post_frame(flow)) return false;
  if (!make_room_for_body(flow, size)) return false;
  flow.filling_body.chunk = std::move(chunk);
  announce(flow, opcode, size);
  post_frame(flow);
  reap_bodies(flow);
  return true;
}

inline void Sender::note_busy(Flow& flow) {
  if (std::exchange(flow.busy, true)) return;
  busy_.add(&flow);
  port_.note_unsent();
}

inline void Sender::note_held(Flow& flow) {
  if (!std::exchange(flow.held, true)) held_.push_back(&flow);
}

inline void Sender::note_unconfirmed(Pe peer) {
  if (unconfirmed_.contains(peer)) return;
  unconfirmed_.insert(peer);
  port_.note_unsent();
}

// MPI may complete a send that it has only queued, as when the connection is new or full, and move
// it during later calls alone. A synchronous frame behind it shows when none is needed any more.
bool Sender::advance_unattended() {
  if (!idle()) advance_busy(true);
  Pe peer = 0;
  for (std::size_t untried = unconfirmed_.size(); untried > 0; --untried) {
    peer = unconfirmed_.first_from(peer + 1);
    if (confirming_.contains(peer)) continue;
    unconfirmed_.erase(peer);
    post_control(peer, {.kind = FrameKind::credit}, Mode::synchronous);
  }
  return !idle() || !unconfirmed_.empty();
}

std::function<bool()> Sender::flush_test(Pe to) const {
  PerLane<FlowMark> marks;
  for (const Lane lane : all_lanes) {
    if (const Flow* const flow = flows_.find(to, lane)) marks[lane] = FlowMark(*flow);
  }
  return [marks] { return marks.data.is_reached() && marks.system.is_reached(); };
}

bool Sender::has_room(Flow& flow, std::size_t size) {
  if (flow.refused) flow.burst.keep_alive(wire_.now(), epoch_);
  flow.refused = !make_room(flow, size);
  return !flow.refused;
}

inline bool Sender::make_room(Flow& flow, std::size_t size) {
  if (Record::oversized(size)) return make_room_for_body(flow, size);
  return flow.filling.fits(size) || post_frame(flow);
}

bool Sender::make_room_for_body(Flow& flow, std::size_t size) {
  const Body& body = flow.filling_body;
  const bool fits = flow.filling.fits(size) &&
                    (!body.chunk || place_in_body(body.size) + size <= body.chunk.capacity());
  if ((!fits && !post_frame(flow)) || !can_post(flow)) return false;
  const auto within_budget = [&] {
    return within_body_budget(flow.bodies.size() + (body.chunk ? 1 : 0), body_bytes_ + size);
  };
  if (!within_budget()) reap_bodies(flow);
  return within_budget();
}

void Sender::send_oversized(Flow& flow, Opcode opcode, Bytes payload) {
  const bool shares =
      flow.burst.add(wire_.now(), epoch_) && payload.size() <= shared_body_capacity / 4;
  Body& body = flow.filling_body;
  if (!shares && may_slice(flow, payload.size())) {
    post_slices(flow, opcode, payload);
  } else {
    if (!body.chunk) body.chunk = port_.allocate(shares ? shared_body_capacity : payload.size());
    copy_bytes(body.chunk.data() + place_in_body(body.size), payload);
    announce(flow, opcode, payload.size());
    if (shares && body.size + payload.size() <= shared_body_capacity) return note_held(flow);
    post_frame(flow);
  }
  reap_bodies(flow);
  flow.burst.keep_alive(wire_.now(), epoch_);  // time spent in MPI is no pause
}

// A slice that was not sent eagerly would keep a posted receive, and so the frames of every other
// peer, waiting for this PE's next call. A trial may also fail because the connection is new or
// full, so it is repeated ever more rarely.
bool Sender::may_slice(Flow& flow, std::size_t size) {
  if (size > max_sliced_size || !flow.filling.empty()) return false;
  if (!flow.slices_are_eager && std::has_single_bit(++flow.unsliced) && flow.unsliced > 1) {
    post_trial(flow);
  }
  return flow.slices_are_eager && flow.credits >= slices_for(size);
}

// Only an eager send can complete before its receiver has been told to look for it.
void Sender::post_trial(Flow& flow) {
  Body& trial = keep_until_sent(flow, slice_capacity);
  std::memset(trial.chunk.data(), 0, trial.size);
  trial.request = {
      wire_, wire_.send(flow.peer, Tag::trial, {trial.chunk.data(), trial.size}, Mode::standard)};
  flow.slices_are_eager = trial.request.finished();
  post_control(flow.peer, {.kind = FrameKind::trial});
}

void Sender::post_slices(Flow& flow, Opcode opcode, Bytes payload) {
  const Record record{static_cast<std::uint32_t>(payload.size()), opcode};
  Body& slices = keep_until_sent(flow, slices_for(payload.size()) * slice_capacity);
  for (std::byte* frame = slices.chunk.data(); !payload.empty(); frame += slice_capacity) {
    const FrameHeader header = spend_credit(flow, FrameKind::slice);
    const Bytes part = payload.first(std::min(payload.size(), slice_payload));
    std::memcpy(frame, &header, sizeof header);
    std::memcpy(frame + sizeof header, &record, sizeof record);
    copy_bytes(frame + sizeof header + sizeof record, part);
    const Bytes whole(frame, sizeof header + sizeof record + part.size());
    Request request(wire_, wire_.send(flow.peer, Tag::data, whole, Mode::standard));
    if (!request.finished()) slices.later.push(std::move(request));
    payload = payload.subspan(part.size());
  }
}

Body& Sender::keep_until_sent(Flow& flow, std::size_t size) {
  Body& body = flow.bodies.push({size, port_.allocate(size)});
  body_bytes_ += size;
  note_busy(flow);
  return body;
}

// The payload is at the end of the flow's filling body.
void Sender::announce(Flow& flow, Opcode opcode, std::size_t size) {
  note_busy(flow);
  Body& body = flow.filling_body;
  const std::size_t place = place_in_body(body.size);
  flow.filling.append(opcode, {body.chunk.data() + place, size});
  body_bytes_ += place + size - std::exchange(body.size, place + size);
}

// A body is posted with the frame that announces it, so that shutdown, which counts frames,
// accounts for every body too.
void Sender::post_body(Flow& flow) {
  flow.bodies.push(std::exchange(flow.filling_body, {})).post_pieces([&](Buffer piece) {
    return Request(wire_, wire_.send(flow.peer, Tag::body, piece, Mode::synchronous));
  });
}

bool Sender::post_frame(Flow& flow) {
  if (!can_post(flow)) return false;
  MPSYSTEM_AUDIT(!flow.filling.empty());
  const Bytes frame = flow.filling.seal(spend_credit(flow, FrameKind::messages));
  flow.flight = {wire_, wire_.send(flow.peer, tag_for(flow.lane), frame, Mode::standard)};
  std::swap(flow.filling, flow.flying);
  flow.filling.clear();
  if (flow.filling_body.chunk) post_body(flow);
  return true;
}

// Counts a frame that is about to be posted.
[[gnu::always_inline]] inline FrameHeader Sender::spend_credit(Flow& flow, FrameKind kind) {
  MPSYSTEM_AUDIT(!stopped_ && flow.credits > 0 && flow.credits <= credit_window);
  const Flow* const system = flows_.find(flow.peer, Lane::system);
  const FrameHeader header{.kind = kind,
                           .lane = flow.lane,
                           .credits = flow.credits_due(),
                           .value = system == nullptr ? 0 : system->frames_posted};
  flow.credits_owed -= header.credits;
  --flow.credits;
  ++flow.frames_posted;
  port_.count_sent(flow.peer);
  note_unconfirmed(flow.peer);
  return header;
}

void Sender::send_cue(const Cue& cue) {
  post_control(
      cue.peer,
      {.kind = FrameKind::cue, .cue = cue.kind, .value = static_cast<std::uint32_t>(cue.error)});
}

void Sender::post_credits(Flow& flow) {
  const std::uint8_t credits = flow.credits_due();
  flow.credits_owed -= credits;
  post_control(flow.peer, {.kind = FrameKind::credit, .lane = flow.lane, .credits = credits});
}

void Sender::post_control(Pe to, const FrameHeader& header, Mode mode) {
  if (mode == Mode::standard) note_unconfirmed(to);
  if (spare_controls_.empty()) spare_controls_.emplace_back();
  Control& control = spare_controls_.front();
  control.header = header;
  control.confirms = mode == Mode::synchronous ? to : 0;
  control.request = {
      wire_, wire_.send(to, Tag::system, std::as_bytes(std::span(&control.header, 1)), mode)};
  port_.count_sent(to);
  port_.count_as_control();
  if (!control.request.finished()) {
    if (control.confirms != 0) confirming_.insert(to);
    controls_.splice(controls_.end(), spare_controls_, spare_controls_.begin());
  }
}

void Sender::reap_bodies(Flow& flow) {
  while (!flow.bodies.empty() && flow.bodies[0].is_sent()) {
    MPSYSTEM_ASSERT(body_bytes_ >= flow.bodies[0].size);
    body_bytes_ -= flow.bodies.pop().size;
    ++flow.bodies_sent;
    port_.note_progress();
  }
}

void Sender::advance_busy(bool all) {
  const auto post = [this](Flow& flow) {
    if (!flow.filling.empty() && post_frame(flow)) port_.note_progress();
  };
  for (; !held_.empty(); held_.pop_back()) {
    post(*held_.back());
    held_.back()->held = false;
  }
  busy_.visit(all, [&](Flow* flow) {
    post(*flow);
    if (!flow->bodies.empty()) reap_bodies(*flow);
    return flow->busy = !flow->flight.finished() || !flow->last_flight.finished() ||
                        !flow->filling.empty() || !flow->bodies.empty();
  });
  for (std::size_t left = visits_due(controls_.size(), all); left > 0; --left) {
    const bool finished = controls_.front().request.finished();
    if (finished && controls_.front().confirms != 0) confirming_.erase(controls_.front().confirms);
    std::list<Control>& next_place = finished ? spare_controls_ : controls_;
    next_place.splice(next_place.end(), controls_, controls_.begin());
  }
}

void Sender::stop() {
  stopped_ = true;
  for (Flow* flow : busy_) {
    if (flow->filling.empty()) continue;
    if (flow->lane == Lane::system) {
      // Nothing writes to the buffer again, so it may be in flight.
      flow->last_flight = {
          wire_, wire_.send(flow->peer, Tag::system, flow->filling.seal({.lane = Lane::system}),
                            Mode::standard)};
      flow->overdrawn = true;
      port_.count_sent(flow->peer);
    } else {
      for (Bytes records = flow->filling.records(); !records.empty();) {
        const Record record = Record::at(records.data());
        port_.count_discarded(record.opcode, record.size);
        records = records.subspan(Record::footprint(record.size));
      }
    }
    flow->filling.clear();
    body_bytes_ -= std::exchange(flow->filling_body, {}).size;
  }
}

void Sender::survey(Survey& into) const {
  for (const Flow* flow : busy_) {
    if (!flow->filling.empty()) {
      for (Bytes records = flow->filling.records(); !records.empty();) {
        const std::size_t size = Record::at(records.data()).size;
        into.unsent[flow->peer] += size;
        records = records.subspan(Record::footprint(size));
      }
    }
    for (std::size_t index = 0; index < flow->bodies.size(); ++index) {
      into.unsent[flow->peer] += flow->bodies[index].size;
    }
  }
}

}  // namespace mpsystem::net
