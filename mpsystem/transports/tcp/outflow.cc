#include "mpsystem/transports/tcp/outflow.h"

#include <optional>

#include "mpsystem/base/block.h"

namespace mpsystem::tcp {
namespace {

constexpr std::size_t run_capacity = std::size_t{64} << 10;
// So that a probe stays short however fast the reader is.
constexpr std::size_t most_in_a_push = std::size_t{1} << 20;

// Returns its size.
std::size_t put_frame(std::byte* place, Opcode opcode, Bytes payload) {
  copy_bytes(place, Header::of_message(opcode, payload.size()).bytes());
  copy_bytes(place + sizeof(Header), payload);
  return frame_size(payload.size());
}

}  // namespace

template <typename Visit>
void Outflow::Parcel::for_each_message(Visit visit) const {
  if (!is_run) return visit(opcode, size);
  for (std::size_t place = 0; place < size;) {
    const Header header = Header::at(chunk.data() + place);
    visit(header.opcode, header.value);
    place += frame_size(header.value);
  }
}

void Outflow::add_urgent(const Header& header, Bytes payload) {
  const std::size_t place = urgent_.size();
  urgent_.resize(place + frame_size(payload.size()));
  copy_bytes(urgent_.data() + place, header.bytes());
  copy_bytes(urgent_.data() + place + sizeof header, payload);
}

bool Outflow::add_small(Opcode opcode, Bytes payload) {
  const bool begins = parcels_.empty() || !parcels_.back().is_run ||
                      parcels_.back().size + frame_size(payload.size()) > run_capacity;
  Parcel& run = begins ? parcels_.push({port_.allocate(run_capacity), 0, true}) : parcels_.back();
  run.size += put_frame(run.chunk.data() + run.size, opcode, payload);
  return begins && parcels_.size() > 1;
}

void Outflow::add_large(Opcode opcode, Chunk& chunk, std::size_t size) {
  parcels_.reserve_one();
  parcels_.push({std::move(chunk), size, false, opcode});
}

void Outflow::send_small(Opcode opcode, Bytes payload) {
  if (stream_ == nullptr || !is_flushed()) return void(add_small(opcode, payload));
  // One buffer is quicker for the kernel than two.
  std::array<std::byte, frame_size(largest_small)> frame;
  stream_->write({}, {frame.data(), put_frame(frame.data(), opcode, payload)});
}

void Outflow::send_large(Opcode opcode, Bytes payload, bool may_wait) {
  // Allocated first: once a piece is out, the rest must follow.
  Chunk rest = port_.allocate(payload.size());
  parcels_.reserve_one();
  push();
  std::size_t written = 0;
  while (stream_ != nullptr && written < payload.size() && is_flushed()) {
    written = write_piece(opcode, payload, written, may_wait);
  }
  if (written == payload.size()) return;
  copy_bytes(rest.data() + written, payload.subspan(written));
  parcels_.push({std::move(rest), payload.size(), false, opcode, written});
}

// Returns how much has been written now.
std::size_t Outflow::write_piece(Opcode opcode, Bytes payload, std::size_t written, bool may_wait) {
  const Header header =
      written == 0 ? Header::of_message(opcode, payload.size()) : Header{FrameKind::piece};
  const Bytes piece = payload.subspan(written, next_piece(payload.size() - written));
  stream_->write(header.bytes(), piece, may_wait);
  return written + piece.size();
}

bool Outflow::push() {
  if (stream_ == nullptr) return false;
  const std::uint64_t before = stream_->bytes_sent();
  if (!urgent_.empty()) stream_->write({}, urgent_);
  urgent_.clear();
  while (stream_->flush() && !parcels_.empty() && stream_->bytes_sent() - before < most_in_a_push) {
    Parcel& first = parcels_[0];
    const Bytes bytes(first.chunk.data(), first.size);
    if (first.is_run) {
      stream_->write({}, bytes);
    } else if (first.written = write_piece(first.opcode, bytes, first.written, false);
               first.written < first.size) {
      continue;
    }
    parcels_.pop();
    ++parcels_written_;
  }
  return stream_->bytes_sent() != before;
}

// First the stream must take what is here now, and then send what it has by that time.
std::function<bool()> Outflow::flush_test() const {
  if (is_flushed()) return [] { return true; };
  return [this, parcels = parcels_written_ + parcels_.size(),
          bytes = std::optional<std::uint64_t>()]() mutable {
    if (stream_ == nullptr || parcels_written_ < parcels) return false;
    if (!bytes) bytes = stream_->bytes_written();
    return stream_->bytes_sent() >= *bytes;
  };
}

void Outflow::cut() {
  std::uint32_t messages = 0;
  for (; !parcels_.empty(); ++parcels_written_) {
    parcels_.pop().for_each_message([&](Opcode opcode, std::size_t size) {
      port_.count_discarded(opcode, size);
      ++messages;
    });
  }
  if (messages > 0) add_urgent({.kind = FrameKind::cut, .value = messages});
}

std::size_t Outflow::unsent_bytes() const {
  std::size_t bytes = stream_ == nullptr ? 0 : stream_->bytes_written() - stream_->bytes_sent();
  for (std::size_t index = 0; index < parcels_.size(); ++index) {
    parcels_[index].for_each_message([&](Opcode, std::size_t size) { bytes += size; });
    bytes -= parcels_[index].written;
  }
  return bytes;
}

}  // namespace mpsystem::tcp
