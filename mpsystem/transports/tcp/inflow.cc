#include "mpsystem/transports/tcp/inflow.h"

#include "mpsystem/base/causes.h"
#include "mpsystem/base/opcodes.h"

namespace mpsystem::tcp {
namespace {

// What goes through the scratch is copied once more, so little does if it is likely to be large.
constexpr std::size_t glimpse = 4096;
constexpr std::size_t worth_two_reads = std::size_t{32} << 10;

constexpr std::size_t footprint(std::size_t size) { return frame_size(is_large(size) ? 0 : size); }

}  // namespace

Inflow::Space Inflow::space(Buffer shared) {
  MPSYSTEM_AUDIT(shared.size() == scratch_size);
  const bool lands = body_ && body_->place != nullptr && unparsed_size_ == 0;
  const Buffer scratch = shared.subspan(unparsed_size_);
  const bool expects_large = last_size_ > worth_two_reads && !port_.discarding();
  return {lands ? Buffer(body_->place + body_->landed, rest_of_piece()) : Buffer(),
          expects_large ? scratch.first(std::min(scratch.size(), glimpse)) : scratch};
}

void Inflow::take_in(Buffer shared, std::size_t count) {
  const std::size_t landed = std::min(count, space(shared).landing.size());
  copy_bytes(shared.data(), {unparsed_.data(), unparsed_size_});
  Bytes bytes = shared.first(unparsed_size_ + count - landed);
  try {
    if (body_) note_landed(landed);
    parse(bytes);
  } catch (...) {
    keep_unparsed(bytes);
    throw;
  }
  keep_unparsed(bytes);
}

void Inflow::keep_unparsed(Bytes bytes) noexcept {
  copy_bytes(unparsed_.data(), bytes);
  unparsed_size_ = bytes.size();
}

// Each step removes its bytes only once it can no longer fail.
void Inflow::parse(Bytes& bytes) {
  while (!bytes.empty() && !is_fenced()) {
    if (const std::size_t count = std::min(rest_of_piece(), bytes.size())) {
      if (body_->place != nullptr) copy_bytes(body_->place + body_->landed, bytes.first(count));
      bytes = bytes.subspan(count);
      note_landed(count);
      continue;
    }
    if (bytes.size() < sizeof(Header)) return;
    const Header header = Header::at(bytes.data());
    if (header.kind != FrameKind::message || is_large(header.value)) {
      act_on(header);
      bytes = bytes.subspan(sizeof header);
      continue;
    }
    check_message(header);
    if (bytes.size() < frame_size(header.value)) return;
    enqueue(header, bytes.first(frame_size(header.value)));
    bytes = bytes.subspan(frame_size(header.value));
    last_size_ = header.value;
  }
}

void Inflow::check_message(const Header& header) const {
  if (!well_formed(line_.lane, header.opcode, header.value)) reject("bad opcode or size");
  if (body_ || was_cut_) reject("a message out of turn");
  if (held_ >= window_) reject("sent without credit");
}

// For all but a small message.
void Inflow::act_on(const Header& header) {
  switch (header.kind) {
    case FrameKind::message:
      check_message(header);
      body_ = {header, port_.discarding() ? Chunk() : port_.allocate(header.value), 0,
               next_piece(header.value)};
      body_->place = body_->chunk.data();
      last_size_ = header.value;
      return;
    case FrameKind::piece:
      if (!body_) reject("a piece of no message");
      body_->piece_end += next_piece(body_->header.value - body_->landed);
      return;
    case FrameKind::credit:
      if (header.value > spent_) reject("credit that was not owed");
      spent_ -= header.value;
      return port_.count_arrived(line_.peer);
    case FrameKind::cue:
      if (header.opcode >= Cue::kind_count || line_.lane != Lane::system) reject("unknown cue");
      port_.deliver({static_cast<Cue::Kind>(header.opcode), line_.peer,
                     static_cast<std::int32_t>(header.value)});
      return port_.count_arrived(line_.peer);
    case FrameKind::cut:
      if (was_cut_ || header.value > window_ / cost_of(0) + 1) reject("a cut of too much");
      was_cut_ = true;
      body_.reset();
      for (std::uint32_t each = 0; each < header.value; ++each) port_.count_arrived(line_.peer);
      return;
    case FrameKind::fence:
      if (line_.lane != Lane::data) reject("a fence among system messages");
      fence_ = header.value;
      return port_.count_arrived(line_.peer);
  }
  reject("unknown kind");
}

void Inflow::note_landed(std::size_t count) {
  body_->landed += count;
  if (body_->landed < body_->header.value) return;
  if (is_diverting()) {
    note_arrival(body_->landed);
    owed_ += cost_of(body_->landed);
    was_delivered_ = true;
  } else {
    with_memory(self_, body_->landed, [&] { large_payloads_.reserve_one(); });
    enqueue(body_->header, body_->header.bytes());
    large_payloads_.push(std::move(body_->chunk));
  }
  body_.reset();
}

void Inflow::enqueue(const Header& header, Bytes record) {
  copy_bytes(with_memory(self_, header.value, [&] { return arrived_.push(record.size()); }),
             record);
  note_arrival(header.value);
}

void Inflow::note_arrival(std::size_t size) {
  held_ += cost_of(size);
  ++arrivals_;
  port_.count_arrived(line_.peer);
}

std::optional<Envelope> Inflow::divertible() const {
  if (!body_ || !body_->chunk || body_->was_diverted || has_message()) return {};
  // A longer one would hold the others up. Past the half, there is little left to save.
  if (body_->header.value > window_ || body_->landed > body_->header.value / 2) return {};
  return Envelope{line_.peer, body_->header.opcode, body_->header.value};
}

void Inflow::divert(std::byte* into) {
  copy_bytes(into, {body_->place, body_->landed});
  body_->place = into;
  body_->was_diverted = true;
  was_delivered_ = false;
}

bool Inflow::end_diversion() {
  if (is_diverting()) {
    copy_bytes(body_->chunk.data(), {body_->place, body_->landed});
    body_->place = body_->chunk.data();
  }
  return was_delivered_;
}

void Inflow::take(std::byte* into) {
  const std::size_t size = front().size;
  if (is_large(size)) {
    const Chunk payload = take_in_place();
    if (into != nullptr) copy_bytes(into, {payload.data(), size});
    return;
  }
  if (into != nullptr) copy_bytes(into, {arrived_.front() + sizeof(Header), size});
  pop(size);
}

Chunk Inflow::take_in_place() {
  const std::size_t size = front().size;
  if (!is_large(size)) return {};
  pop(size);
  return large_payloads_.pop();
}

void Inflow::pop(std::size_t size) {
  arrived_.pop(footprint(size));
  owed_ += cost_of(size);
}

void Inflow::survey(Survey& into) const {
  arrived_.for_each_record([&](const std::byte* record) {
    into.add_unread(line_.peer, Header::at(record).value);
    return footprint(Header::at(record).value);
  });
  if (body_) into.add_unread(line_.peer, body_->header.value);
}

void Inflow::reject(const char* damage) const {
  throw Error(self_, "damaged frame from PE " + std::to_string(line_.peer) + ": " + damage);
}

}  // namespace mpsystem::tcp
