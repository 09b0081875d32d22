// Whatever decode_frame accepts must be safe to walk as the receiver does, with no further check.
#include <cstdlib>

#include "mpsystem/transports/net/decode.h"

namespace mpsystem::net {
namespace {

void walk(Lane tag, Bytes bytes) {
  const auto decoded = decode_frame(tag, bytes);
  const Frame* const frame = std::get_if<Frame>(&decoded);
  if (frame == nullptr) return;
  if (frame->header.kind == FrameKind::slice) {
    if (Record::at(frame->records.data()).size > max_sliced_size) std::abort();
    return;
  }
  std::size_t at = 0;
  while (at < frame->records.size()) {
    const Record record = Record::at(frame->records.data() + at);
    if (!well_formed(tag, record.opcode, record.size)) std::abort();
    at += Record::footprint(record.size);
  }
  if (at != frame->records.size() || frame->header.credits > credit_window) std::abort();
}

}  // namespace
}  // namespace mpsystem::net

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const mpsystem::Lane tag : mpsystem::all_lanes) {
    mpsystem::net::walk(tag, std::as_bytes(std::span(data, size)));
  }
  return 0;
}
