#include "mpsystem/transports/shm/body_reader.h"

#include <string>

#include "mpsystem/error.h"

namespace mpsystem::shm {

void reject_record(const OwnEnd& own, Pe sender) {
  throw Error(own.pe,
              "damaged frame from PE " + std::to_string(sender) + ": bad header in shared memory");
}

BodyReader::BodyReader(const OwnEnd& own, RingReader& ring, std::size_t from_slot, Pe from)
    : own_(own),
      ring_(ring),
      control_(own.segment.bodies(from_slot, own.slot)),
      sender_(own.segment.control_block(from_slot)),
      pool_(own.segment.pool(from_slot)),
      from_(from),
      direct_(own, from_slot, from) {}

template <typename Record>
Record BodyReader::front(RecordKind kind) const {
  const RingHeader header = ring_.header();
  if (header.kind != kind || header.size < sizeof(Record) || header.size > ring_.max_payload()) {
    reject_record(own_, from_);
  }
  Record record;
  ring_.copy(std::as_writable_bytes(std::span(&record, 1)));
  if (!well_formed(Lane::data, header.opcode, record.message_size)) reject_record(own_, from_);
  return record;
}

void BodyReader::pop() {
  if (ring_.pop(ring_.header().size)) sender_.event_count.notify();
}

std::size_t BodyReader::open() {
  MPSYSTEM_AUDIT(!is_open() && !assembly_);
  if (ring_.header().kind == RecordKind::request) {
    request_ = front<DirectRequest>(RecordKind::request);
    state_ = State::requested;
    return request_.message_size;
  }
  size_ = front<Part>(RecordKind::part).message_size;
  read_ = 0;
  stalled_ = false;
  open_part();
  own_.port.count_arrived(from_);
  return size_;
}

void BodyReader::open_part() {
  const Part part = front<Part>(RecordKind::part);
  const bool sound_place = part.place == Part::in_record
                               ? ring_.header().size == sizeof part + part.length
                               : part.place * Pool::unit + part.length <= pool_.size();
  if (!sound_place || part.message_size != size_ || part.length == 0 ||
      part.length > size_ - read_ || part.written > part.length) {
    reject_record(own_, from_);
  }
  if (part.place != Part::in_record) pool_.prefetch(part.place);
  part_ = part;
  read_of_part_ = 0;
  state_ = State::in_part;
}

void BodyReader::close_part() {
  pop();
  state_ = State::between_parts;
  if (part_.place == Part::in_record) return;
  taken_ += part_.length;
  if (control_.taken.report(taken_)) sender_.event_count.notify();
}

// How much read_some could copy.
std::size_t BodyReader::available() {
  if (state_ == State::between_parts) {
    if (read_ == size_ || !ring_.has_record()) return 0;
    open_part();
  }
  if (part_.written < part_.length) {
    const std::uint64_t written =
        std::clamp(control_.written.load(), taken_ + part_.written, taken_ + part_.length);
    part_.written = static_cast<std::uint32_t>(written - taken_);
  }
  return part_.written - read_of_part_;
}

// Copies to its place in `message`, unless that is null. Returns whether there was anything.
bool BodyReader::read_some(std::byte* message) {
  const std::size_t count = available();
  if (count == 0) return false;
  const bool pooled = part_.place != Part::in_record;
  if (message != nullptr && pooled) {
    copy_bytes(message + read_, {pool_.at(part_.place) + read_of_part_, count});
  } else if (message != nullptr) {
    ring_.copy({message + read_, count}, sizeof part_ + read_of_part_);
  }
  read_ += count;
  read_of_part_ += count;
  if (read_of_part_ < part_.length) return true;
  // First, so that a sender that hears of room finds the space.
  if (pooled) pool_.give_back(own_.slot, {pool_.at(part_.place), part_.length});
  close_part();
  return true;
}

bool BodyReader::ready(std::size_t direct_capacity) {
  if (state_ == State::requested) {
    if (direct_.consider(request_, direct_capacity)) return true;
    pop();
    state_ = State::closed;
    return false;
  }
  if (own_.port.discarding()) {
    assembly_ = {};
  } else if (!assembly_) {
    if (size_ <= direct_capacity && !stalled_) return true;
    if (in_one_part()) return available() == size_;
    assembly_ = own_.port.allocate(size_);
  }
  // At most a window, so that a probe stays short however fast the sender is.
  const std::size_t limit = read_ + own_.segment.window();
  while (read_ <= limit && read_some(assembly_.data())) {
    own_.port.note_progress();
    if (own_.pacing.holds_others_up()) break;
  }
  return read_ == size_;
}

bool BodyReader::take(std::byte* into) {
  if (state_ == State::requested) return take_direct(into);
  if (assembly_) {
    const Chunk whole = take_in_place();
    if (into != nullptr) copy_bytes(into, {whole.data(), size_});
    return true;
  }

  // Allocated first: bytes whose space has been given back must have somewhere to go.
  Chunk spill = in_one_part() || into == nullptr ? Chunk() : own_.port.allocate(size_);
  const bool is_timed = into != nullptr && read_ == 0 && CopyChooser::is_timed(size_);
  const Duration began = is_timed ? rough_now() : Duration{};
  WaitBudget budget(own_.pacing, size_);
  const auto sender_at_work = [&] {
    return sender_.sending.load() && !own_.control_block().has_system_news();
  };
  while (read_ < size_) {
    if (read_some(into) || budget.await([&] { return available() > 0; }, sender_at_work)) continue;
    // The caller gets its buffer back, so that a stalled sender holds nobody else up.
    MPSYSTEM_ASSERT(into != nullptr);
    stalled_ = true;
    if (spill) {
      copy_bytes(spill.data(), {into, read_});
      assembly_ = std::move(spill);
    } else {
      read_ = read_of_part_ = 0;
    }
    return false;
  }
  if (is_timed) chooser_.note(size_, false, abs(rough_now() - began));
  state_ = State::closed;
  return true;
}

bool BodyReader::take_direct(std::byte* into) {
  MPSYSTEM_ASSERT(into != nullptr);
  const Duration began = rough_now();
  const bool delivered = direct_.receive(request_, into);
  if (delivered) {
    own_.port.count_arrived(from_);
    chooser_.note(request_.message_size, true, abs(rough_now() - began));
  }
  pop();
  state_ = State::closed;
  return delivered;
}

Chunk BodyReader::take_in_place() {
  if (assembly_) {
    MPSYSTEM_ASSERT(read_ == size_);
    state_ = State::closed;
    return std::move(assembly_);
  }
  MPSYSTEM_ASSERT(state_ == State::in_part && in_one_part() && part_.written == size_);
  // Beyond this share it copies, so that what it holds does not slow the sender down.
  const std::size_t space = Pool::units_for(size_) * Pool::unit;
  if (borrowed_ > 0 && borrowed_ + space > pool_.size() / 4) return {};
  borrowed_ += space;
  close_part();
  state_ = State::closed;
  return {*this, {pool_.at(part_.place), space}};
}

BodyReader::Remainder BodyReader::remainder() const {
  if (state_ == State::closed || state_ == State::requested) return {};
  return {size_, size_ - read_ + (state_ == State::in_part ? read_of_part_ : 0)};
}

void BodyReader::take_back(Buffer memory) noexcept {
  borrowed_ -= memory.size();
  if (!is_retired_) return pool_.give_back(own_.slot, memory);
  if (!pins_pool()) control_.pins_pool = false;
}

void BodyReader::retire() {
  is_retired_ = true;
  assembly_ = {};
}

}  // namespace mpsystem::shm
