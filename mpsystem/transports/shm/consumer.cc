#include "mpsystem/transports/shm/consumer.h"

namespace mpsystem::shm {

// BodyReader rejects whatever is not a move or a body either.
void Consumer::open_other() {
  if (ring_.follow_move()) {
    if (ring_.has_record()) open();
    return;
  }
  const Pe sender = message_.envelope.sender;
  if (message_.lane != Lane::data) reject_record(own_, sender);
  if (!bodies_) bodies_ = std::make_unique<BodyReader>(own_, ring_, from_, sender);
  message_.envelope.size = bodies_->open();
  open_ = Open::body;
}

bool Consumer::body_ready(std::size_t direct_capacity) {
  if (open_ == Open::none) return false;  // after a move
  while (!bodies_->ready(direct_capacity)) {
    if (bodies_->is_open()) return false;
    // A request fell through, and its sender may have notified for what follows already.
    open_ = Open::none;
    if (!ring_.has_record()) return false;
    open();
    if (open_ == Open::record) break;
  }
  return true;
}

bool Consumer::take_body(std::byte* into) {
  MPSYSTEM_ASSERT(open_ == Open::body);
  const bool taken = bodies_->take(into);
  if (!bodies_->is_open()) open_ = Open::none;
  return taken;
}

Chunk Consumer::take_in_place() {
  if (open_ != Open::body) return {};
  Chunk chunk = bodies_->take_in_place();
  if (chunk) open_ = Open::none;
  return chunk;
}

// A request is left out, as its sender is still in the call.
void Consumer::survey(Survey& into) const {
  const Pe sender = message_.envelope.sender;
  BodyReader::Remainder body = bodies_ ? bodies_->remainder() : BodyReader::Remainder{};
  if (body.size != 0) into.add_unread(sender, body.size);
  ring_.for_each_record([&](const RingReader& record) {
    const RingHeader header = record.header();
    if (header.kind == RecordKind::message) into.add_unread(sender, header.size);
    if (header.kind != RecordKind::part) return;
    Part part;
    record.copy(std::as_writable_bytes(std::span(&part, 1)));
    if (body.due == 0) into.add_unread(sender, body.due = part.message_size);
    body.due -= part.length;
  });
}

}  // namespace mpsystem::shm
