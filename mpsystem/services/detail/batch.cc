#include "mpsystem/services/detail/batch.h"

#include <cstddef>

namespace mpsystem::detail {

static_assert(sizeof(RunHeader) + max_active_message_size <= Batch::capacity);

std::optional<Run> take_run(Bytes& batch) {
  if (batch.size() < sizeof(RunHeader)) return std::nullopt;
  const auto header = load<RunHeader>(batch.data());
  const Bytes rest = batch.subspan(sizeof header);
  if (header.length > rest.size() || header.length % stride_in_run(header.message_size) != 0) {
    return std::nullopt;
  }
  batch = rest.subspan(header.length);
  return Run{.header = header, .messages = rest.first(header.length)};
}

bool Batch::has_room_for_run(std::size_t length) const {
  return sizeof(RunHeader) + length <= static_cast<std::size_t>(open_.limit - open_.next);
}

OpenRun& Batch::open_run(Pe to, std::uint16_t handler, std::size_t message_size) {
  begin_run(
      {.pe = to, .handler = handler, .message_size = static_cast<std::uint16_t>(message_size)});
  open_.key = run_key(to, handler, message_size);
  return open_;
}

void Batch::append(const Run& run) {
  begin_run(run.header);
  open_.next = std::ranges::copy(run.messages, open_.next).out;
}

Bytes Batch::contents() {
  close_run();
  return {storage_.data(), open_.next};
}

void Batch::clear() {
  close_run();
  open_.next = storage_.data();
}

void Batch::begin_run(const RunHeader& header) {
  close_run();
  open_header_ = open_.next;
  std::memcpy(open_header_, &header, sizeof header);
  open_.next += sizeof header;
}

void Batch::close_run() {
  if (open_header_ == nullptr) return;
  const auto length = static_cast<std::uint16_t>(open_.next - (open_header_ + sizeof(RunHeader)));
  std::memcpy(open_header_ + offsetof(RunHeader, length), &length, sizeof length);
  open_header_ = nullptr;
  open_.key = 0;
}

}  // namespace mpsystem::detail
