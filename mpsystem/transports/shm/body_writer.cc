#include "mpsystem/transports/shm/body_writer.h"

namespace mpsystem::shm {
namespace {

// A message that exceeds the window goes in parts of this size, which stay in the cache.
constexpr std::size_t longest_part = std::size_t{256} << 10;
// The receiver may copy a part out while it is being written, this far behind.
constexpr std::size_t piece = 8192;

class SendingFlag {
 public:
  explicit SendingFlag(ControlBlock& own) : flag_(own.sending) { flag_.store(true); }
  SendingFlag(const SendingFlag&) = delete;
  SendingFlag& operator=(const SendingFlag&) = delete;
  ~SendingFlag() { flag_.store(false); }

 private:
  std::atomic<bool>& flag_;
};

}  // namespace

BodyWriter::BodyWriter(const OwnEnd& own, Pool& pool, Producer& producer, std::size_t to_slot,
                       Pe to, std::optional<std::size_t> direct_size)
    : own_(own),
      pool_(pool),
      producer_(producer),
      control_(own.segment.bodies(own.slot, to_slot)),
      to_slot_(to_slot),
      to_(to),
      direct_(own, to_slot, direct_size) {}

bool BodyWriter::can_pool(std::size_t length) {
  return written_ - taken_ + length <= own_.segment.window() &&
         pool_.can_allocate(to_slot_, length);
}

// How much the next part can put in the pool now. A message that fits the window waits to go
// whole, so that it can be borrowed, unless there is nothing to wait for.
std::size_t BodyWriter::pooled_length(std::size_t rest, bool first) {
  const std::size_t window = own_.segment.window();
  if (first && rest <= window) {
    if (can_pool(rest)) return rest;
    if (taken_ != written_) return 0;
  }
  const std::size_t length = std::min(rest, std::clamp(window / 4, Pool::unit, longest_part));
  return can_pool(length) ? length : 0;
}

// With nothing unread, no more space need ever come back, so the ring has to do.
bool BodyWriter::can_write(std::size_t rest, bool first) {
  if (!producer_.has_room(sizeof(Part))) return false;
  return pooled_length(rest, first) > 0 || control_.taken.is([&](std::uint64_t taken) {
    MPSYSTEM_ASSERT(taken <= written_);
    taken_ = taken;
    return pooled_length(rest, first) > 0 ||
           (taken_ == written_ && producer_.has_room(producer_.max_payload()));
  });
}

void BodyWriter::send(Opcode opcode, Bytes payload, bool may_wait) {
  MPSYSTEM_AUDIT(!pending());
  const bool requests = may_wait && direct_.worth_requesting(payload.size());
  if (!requests && pooled_length(payload.size(), true) == payload.size()) {
    begin(opcode, payload);
    return write_part();
  }
  if (!may_wait) return stream(opcode, payload, nullptr);

  WaitBudget budget(own_.pacing, payload.size());
  const SendingFlag sending(own_.control_block());
  if (requests && direct_.send(producer_, opcode, payload, budget)) {
    own_.port.count_sent(to_);
  } else {
    stream(opcode, payload, &budget);
  }
}

void BodyWriter::begin(Opcode opcode, Bytes payload) {
  opcode_ = opcode;
  size_ = payload.size();
  rest_ = payload;
}

void BodyWriter::stream(Opcode opcode, Bytes payload, WaitBudget* budget) {
  // Allocated first: once a part is out, the rest must follow.
  Chunk overflow = own_.port.allocate(payload.size());
  const ControlBlock& receiver = own_.segment.control_block(to_slot_);
  const auto ready = [&] { return can_go_on(); };
  const auto may_be_reading = [&] { return !receiver.sending.load(); };
  begin(opcode, payload);
  while (pending() && (budget == nullptr ? ready() : budget->await(ready, may_be_reading))) {
    write_part();
  }
  if (!pending()) return;
  // The receiver must not sit out this copy.
  own_.control_block().sending.store(false);
  producer_.notify();
  overflow_ = std::move(overflow);
  copy_bytes(overflow_.data(), rest_);
  rest_ = {overflow_.data(), rest_.size()};
}

// After can_go_on.
void BodyWriter::write_part() {
  if (const std::size_t length = pooled_length(rest_.size(), rest_.size() == size_)) {
    return write_pooled(length);
  }
  const auto length =
      static_cast<std::uint32_t>(std::min(rest_.size(), producer_.max_payload() - sizeof(Part)));
  announce({.length = length, .written = length}, rest_.first(length));
}

void BodyWriter::write_pooled(std::size_t length) {
  std::byte* const memory = pool_.allocate(to_slot_, length);
  const Bytes from = rest_.first(length);
  const std::uint64_t start = written_;
  std::size_t done = std::min(length, piece);
  copy_bytes(memory, from.first(done));
  announce({.length = static_cast<std::uint32_t>(length),
            .place = pool_.place_of(memory),
            .written = static_cast<std::uint32_t>(done)});
  if (done < length) {
    for (; length - done > piece; done += piece) {
      copy_bytes(memory + done, from.subspan(done, piece));
      control_.written.store(start + done + piece, std::memory_order_release);
    }
    copy_bytes(memory + done, from.subspan(done));
    control_.written.store(start + length);
    producer_.notify();
  }
  pool_.reclaim();  // now, while the receiver is busy
}

// A message counts as one frame, from its first part on.
void BodyWriter::announce(Part part, Bytes in_record) {
  part.message_size = static_cast<std::uint32_t>(size_);
  producer_.put(RecordKind::part, opcode_, std::as_bytes(std::span(&part, 1)), in_record);
  if (rest_.size() == size_) own_.port.count_sent(to_);
  if (part.place != Part::in_record) {
    written_ += part.length;
    pool_.note_sent(to_slot_, part.place, Pool::units_for(part.length));
  }
  rest_ = rest_.subspan(part.length);
}

Chunk BodyWriter::lend(std::size_t capacity) {
  if (!pool_.can_allocate(to_slot_, capacity)) return {};
  ++loans_;
  return {*this, {pool_.allocate(to_slot_, capacity), capacity}};
}

void BodyWriter::take_back(Buffer memory) noexcept {
  --loans_;
  pool_.free(to_slot_, pool_.place_of(memory.data()), Pool::units_for(memory.size()));
}

bool BodyWriter::send_chunk(Opcode opcode, Chunk& chunk, std::size_t size, bool committed) {
  const bool pooled = chunk.is_from(*this);
  // Queueing space that is taken already would save nothing, so that may exceed the window.
  if (pooled && committed ? pending() || !producer_.has_room(sizeof(Part)) : !has_room(size)) {
    return false;
  }
  begin(opcode, {chunk.data(), size});
  if (!pooled) {
    overflow_ = std::move(chunk);
    advance();
    return true;
  }
  const Buffer memory = chunk.release();
  --loans_;
  const std::uint32_t place = pool_.place_of(memory.data());
  const auto length = static_cast<std::uint32_t>(size);
  announce({.length = length, .place = place, .written = length});
  const std::uint32_t used = Pool::units_for(size);
  pool_.free(to_slot_, place + used, Pool::units_for(memory.size()) - used);
  pool_.reclaim();
  return true;
}

bool BodyWriter::advance() {
  const std::size_t before = rest_.size();
  // At most a window, so that a probe stays short however fast the reader is.
  while (pending() && before - rest_.size() < own_.segment.window() && can_go_on()) {
    write_part();
    if (own_.pacing.holds_others_up()) break;
  }
  if (!pending()) overflow_ = {};
  return rest_.size() != before;
}

std::size_t BodyWriter::abandon() {
  rest_ = {};
  overflow_ = {};
  return size_;
}

}  // namespace mpsystem::shm
