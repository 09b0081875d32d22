// The active messages that wait to go to one PE: a row of runs, each a RunHeader and its messages.
// All of it is inline, since a run may be as short as one message.
#pragma once

#include <cstddef>
#include <cstdint>

#include "mpsystem/detail/lease.h"
#include "mpsystem/services/active_messages.h"

namespace mpsystem::detail {

struct RunHeader {
  Pe pe = 0;  // the destination, or the origin once forwarded
  std::uint16_t handler = 0;
  std::uint16_t message_size = 0;
  std::uint16_t length = 0;  // in bytes, without the header
  std::uint16_t forwarded = 0;
};

struct Run {
  RunHeader header;
  Bytes messages;
};

// Moves the first run of `batch` to `run`. Returns false if it is damaged.
inline bool take_run(Bytes& batch, Run& run) {
  if (batch.size() < sizeof(RunHeader)) return false;
  std::memcpy(&run.header, batch.data(), sizeof(RunHeader));
  const Bytes rest = batch.subspan(sizeof(RunHeader));
  const unsigned length = run.header.length;
  const auto stride = static_cast<unsigned>(stride_in_run(run.header.message_size));
  if (length > rest.size() || (length != stride && length % stride != 0)) return false;
  run.messages = rest.first(length);
  batch = rest.subspan(length);
  return true;
}

// It is built in a loan, and has no room without one.
class Batch {
 public:
  // The most that the network path carries in one frame.
  static constexpr std::size_t capacity = 8000;
  static_assert(sizeof(RunHeader) + max_active_message_size <= capacity);

  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  void build_in(Lease loan) {
    loan_ = std::move(loan);
    open_.next = loan_.bytes().data();
    open_.limit = open_.next + capacity;
  }

  [[nodiscard]] bool empty() const { return !loan_; }
  [[nodiscard]] bool has_room_for_run(std::size_t length) const {
    return sizeof(RunHeader) + length <= static_cast<std::size_t>(open_.limit - open_.next);
  }

  // The caller appends through the result, which is the same object every time.
  OpenRun& open_run(Pe to, std::uint16_t handler, std::size_t message_size) {
    begin_run(
        {.pe = to, .handler = handler, .message_size = static_cast<std::uint16_t>(message_size)});
    open_.key = run_key(to, handler, message_size);
    return open_;
  }

  void append(const Run& run) {
    begin_run(run.header);
    open_.next = std::ranges::copy(run.messages, open_.next).out;
  }

  // Closes the open run, and calls send(loan, size), which takes the loan if it says yes.
  template <typename Send>
  bool offer(Send send) {
    close_run();
    if (!send(loan_, static_cast<std::size_t>(open_.next - loan_.bytes().data()))) return false;
    open_ = {};
    return true;
  }

 private:
  // Field by field: copying a header that was only just put together stalls the processor.
  void begin_run(RunHeader header) {
    close_run();
    std::byte* const place = open_header_ = open_.next;
    open_.next += sizeof header;
    store(place + offsetof(RunHeader, pe), header.pe);
    store(place + offsetof(RunHeader, handler), header.handler);
    store(place + offsetof(RunHeader, message_size), header.message_size);
    store(place + offsetof(RunHeader, forwarded), header.forwarded);
  }

  void close_run() {
    if (open_header_ == nullptr) return;
    store(open_header_ + offsetof(RunHeader, length),
          static_cast<std::uint16_t>(open_.next - (open_header_ + sizeof(RunHeader))));
    open_header_ = nullptr;
    open_.key = 0;
  }

  Lease loan_;
  OpenRun open_;
  std::byte* open_header_ = nullptr;
};

}  // namespace mpsystem::detail
