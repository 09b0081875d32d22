#include "mpsystem/net/sender.h"

#include <utility>

namespace mpsystem::net {
namespace {

// In a long burst, copied messages of up to a quarter of this size share a body.
constexpr std::size_t shared_body_capacity = std::size_t{512} << 10;

bool can_post(Link& link) { return link.credits > 0 && link.flight.finished(); }

}  // namespace

bool Sender::try_send(Link& link, Opcode opcode, Bytes payload) {
  MPSYSTEM_AUDIT(!stopped_);
  link.refused = !make_room(link, payload.size());
  if (link.refused) return false;
  if (Record::oversized(payload.size())) {
    send_oversized(link, opcode, payload);
    return true;
  }

  note_busy(link);
  link.filling.append(opcode, payload);
  if (link.lane == Lane::data && !link.burst.may_be_long(epoch_)) {
    post_frame(link);
    link.burst.add(wire_.now(), epoch_);
  } else if (link.lane == Lane::system || !link.burst.add(wire_.now(), epoch_)) {
    post_frame(link);
  }
  return true;
}

bool Sender::try_send_body(Link& link, Opcode opcode, Chunk& chunk, std::size_t size) {
  MPSYSTEM_AUDIT(!stopped_);
  if (link.filling_body.chunk && !post_frame(link)) return false;
  if (!make_room_for_body(link, size)) return false;
  link.filling_body.chunk = std::move(chunk);
  announce(link, opcode, size);
  post_frame(link);
  reap_bodies(link);
  return true;
}

inline void Sender::note_busy(Link& link) {
  if (std::exchange(link.busy, true)) return;
  busy_.push_back(&link);
  context_.handover.note_work();
}

inline void Sender::note_unconfirmed(Pe peer) {
  if (unconfirmed_.contains(peer)) return;
  unconfirmed_.insert(peer);
  context_.handover.note_work();
}

// MPI may complete a send that it has only queued, as when the connection is new or full, and move
// it during later calls alone. A synchronous frame behind it shows when none is needed any more.
bool Sender::advance_unattended() {
  if (!idle()) advance_all();
  Pe peer = 0;
  for (std::size_t untried = unconfirmed_.size(); untried > 0; --untried) {
    peer = unconfirmed_.first_from(peer + 1);
    if (std::ranges::find(controls_, peer, &Control::confirms) != controls_.end()) continue;
    unconfirmed_.erase(peer);
    post_control(peer, {.kind = FrameKind::credit}, Mode::synchronous);
  }
  return !idle() || !unconfirmed_.empty();
}

bool Sender::has_room(Link& link, std::size_t size) {
  if (link.refused) link.burst.keep_alive(wire_.now(), epoch_);
  link.refused = !make_room(link, size);
  return !link.refused;
}

inline bool Sender::make_room(Link& link, std::size_t size) {
  if (Record::oversized(size)) return make_room_for_body(link, size);
  return link.filling.fits(size) || post_frame(link);
}

bool Sender::make_room_for_body(Link& link, std::size_t size) {
  const Body& body = link.filling_body;
  const bool fits = link.filling.fits(size) &&
                    (!body.chunk || place_in_body(body.size) + size <= body.chunk.capacity());
  if ((!fits && !post_frame(link)) || !can_post(link)) return false;
  const auto within_budget = [&] {
    return within_body_budget(link.bodies.size() + (body.chunk ? 1 : 0), body_bytes_ + size);
  };
  if (!within_budget()) reap_bodies(link);
  return within_budget();
}

void Sender::send_oversized(Link& link, Opcode opcode, Bytes payload) {
  const bool shares =
      link.burst.add(wire_.now(), epoch_) && payload.size() <= shared_body_capacity / 4;
  Body& body = link.filling_body;
  if (!body.chunk) {
    body.chunk = context_.heap.acquire(shares ? shared_body_capacity : payload.size());
  }
  copy_bytes(body.chunk.data() + place_in_body(body.size), payload);
  announce(link, opcode, payload.size());
  if (shares && body.size + payload.size() <= shared_body_capacity) return;
  post_frame(link);
  reap_bodies(link);
  link.burst.keep_alive(wire_.now(), epoch_);  // time spent in MPI is no pause
}

// The payload is at the end of the link's filling body.
void Sender::announce(Link& link, Opcode opcode, std::size_t size) {
  note_busy(link);
  Body& body = link.filling_body;
  const std::size_t place = place_in_body(body.size);
  link.filling.append(opcode, {body.chunk.data() + place, size});
  body_bytes_ += place + size - std::exchange(body.size, place + size);
}

// A body is posted with the frame that announces it, so that shutdown, which counts frames,
// accounts for every body too.
void Sender::post_body(Link& link) {
  Body& body = link.bodies.push(std::exchange(link.filling_body, {}));
  body.request = {wire_, wire_.send(link.peer, Channel::body, {body.chunk.data(), body.size},
                                    Mode::synchronous)};
}

bool Sender::post_frame(Link& link) {
  if (!can_post(link)) return false;
  MPSYSTEM_AUDIT(!stopped_ && !link.filling.empty() && link.credits <= credit_window);
  const Link* const system = links_.find(link.peer, Lane::system);
  const FrameHeader header{.lane = link.lane,
                           .credits = link.credits_due(),
                           .value = system == nullptr ? 0 : system->frames_posted};
  link.flight = {wire_, wire_.send(link.peer, channel_of(link.lane), link.filling.seal(header),
                                   Mode::standard)};
  std::swap(link.filling, link.flying);
  link.filling.clear();
  link.credits_owed -= header.credits;
  --link.credits;
  ++link.frames_posted;
  ++context_.frames_sent_to[link.peer];
  if (link.filling_body.chunk) post_body(link);
  note_unconfirmed(link.peer);
  return true;
}

void Sender::send_signal(const Signal& signal) {
  post_control(signal.peer, {.kind = FrameKind::signal,
                             .signal = signal.kind,
                             .value = static_cast<std::uint32_t>(signal.error)});
}

void Sender::post_credits(Link& link) {
  const std::uint8_t credits = link.credits_due();
  link.credits_owed -= credits;
  post_control(link.peer, {.kind = FrameKind::credit, .lane = link.lane, .credits = credits});
}

void Sender::post_control(Pe to, const FrameHeader& header, Mode mode) {
  if (mode == Mode::standard) note_unconfirmed(to);
  if (spare_controls_.empty()) spare_controls_.emplace_back();
  Control& control = spare_controls_.front();
  control.header = header;
  control.confirms = mode == Mode::synchronous ? to : 0;
  control.request = {
      wire_, wire_.send(to, Channel::system, std::as_bytes(std::span(&control.header, 1)), mode)};
  ++context_.frames_sent_to[to];
  ++context_.control_frames_sent;
  if (!control.request.finished()) {
    controls_.splice(controls_.end(), spare_controls_, spare_controls_.begin());
  }
}

void Sender::reap_bodies(Link& link) {
  while (!link.bodies.empty() && link.bodies[0].request.finished()) {
    MPSYSTEM_ASSERT(body_bytes_ >= link.bodies[0].size);
    body_bytes_ -= link.bodies.pop().size;
    context_.pacing.progressed = true;
  }
}

void Sender::advance_all() {
  for (std::size_t index = 0; index < busy_.size();) {
    Link& link = *busy_[index];
    if (!link.filling.empty() && post_frame(link)) context_.pacing.progressed = true;
    reap_bodies(link);
    link.busy = !link.flight.finished() || !link.last_flight.finished() || !link.filling.empty() ||
                !link.bodies.empty();
    if (link.busy) {
      ++index;
    } else {
      busy_[index] = busy_.back();
      busy_.pop_back();
    }
  }
  for (auto control = controls_.begin(); control != controls_.end();) {
    const auto current = control++;
    if (current->request.finished()) {
      spare_controls_.splice(spare_controls_.end(), controls_, current);
    }
  }
}

void Sender::stop() {
  stopped_ = true;
  for (Link* link : busy_) {
    if (link->filling.empty()) continue;
    if (link->lane == Lane::system) {
      // Nothing writes to the buffer again, so it may be in flight.
      link->last_flight = {
          wire_, wire_.send(link->peer, Channel::system, link->filling.seal({.lane = Lane::system}),
                            Mode::standard)};
      link->overdrawn = true;
      ++context_.frames_sent_to[link->peer];
    } else {
      for (Bytes records = link->filling.records(); !records.empty();) {
        const Record record = Record::at(records.data());
        context_.count_discarded(record.opcode, record.size);
        records = records.subspan(Record::footprint(record.size));
      }
    }
    link->filling.clear();
    body_bytes_ -= std::exchange(link->filling_body, {}).size;
  }
}

void Sender::survey(Backlog& into) const {
  for (const Link* link : busy_) {
    if (!link->filling.empty()) {
      for (Bytes records = link->filling.records(); !records.empty();) {
        const std::size_t size = Record::at(records.data()).size;
        into.unsent[link->peer] += size;
        records = records.subspan(Record::footprint(size));
      }
    }
    for (std::size_t index = 0; index < link->bodies.size(); ++index) {
      into.unsent[link->peer] += link->bodies[index].size;
    }
  }
}

}  // namespace mpsystem::net
