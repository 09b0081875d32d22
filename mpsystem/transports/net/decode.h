// Checks a frame that has arrived, so that nothing after this has to.
#pragma once

#include <variant>

#include "mpsystem/transports/net/frame.h"

namespace mpsystem::net {

struct Frame {
  FrameHeader header;
  Bytes records;  // each whole and well formed; or a slice's record and bytes
  std::size_t body_size = 0;
};

// These three return what is wrong, or null.
inline const char* check_records(Lane lane, Frame& frame) {
  Bytes records = frame.records;
  if (records.empty()) return "no messages";
  while (!records.empty()) {
    if (records.size() < sizeof(Record)) return "a message header is cut short";
    const Record record = Record::at(records.data());
    if (!well_formed(lane, record.opcode, record.size)) return "bad opcode or size";
    if (records.size() < Record::footprint(record.size)) return "a message is cut short";
    if (Record::oversized(record.size)) {
      frame.body_size = place_in_body(frame.body_size) + record.size;
      if (frame.body_size > max_message_size) return "bad opcode or size";
    }
    records = records.subspan(Record::footprint(record.size));
  }
  return nullptr;
}

inline const char* check_slice(const Frame& frame) {
  if (frame.records.size() <= sizeof(Record)) return "a slice is cut short";
  const Record record = Record::at(frame.records.data());
  const bool sound = well_formed(Lane::data, record.opcode, record.size) &&
                     Record::oversized(record.size) && record.size <= max_sliced_size;
  return sound ? nullptr : "bad opcode or size";
}

inline const char* check_frame(Lane tag, Frame& frame) {
  const FrameHeader& header = frame.header;
  if (header.lane != Lane::data && header.lane != Lane::system) return "unknown lane";
  if (header.credits > credit_window) return "too many credits";
  if (static_cast<std::size_t>(header.cue) >= Cue::kind_count) return "unknown cue";
  switch (header.kind) {
    case FrameKind::messages:
      return header.lane == tag ? check_records(tag, frame) : "wrong tag";
    case FrameKind::slice:
      return tag == Lane::data && header.lane == tag ? check_slice(frame) : "wrong tag";
    case FrameKind::credit:
    case FrameKind::trial:
    case FrameKind::cue:
      if (tag != Lane::system) return "wrong tag";
      return frame.records.empty() ? nullptr : "bytes after a control header";
  }
  return "unknown kind";
}

// Takes the bytes from a lane's tag. Returns the frame, or what is wrong with it.
inline std::variant<Frame, const char*> decode_frame(Lane tag, Bytes bytes) {
  if (bytes.size() < sizeof(FrameHeader) || bytes.size() > slice_capacity) return "bad length";
  Frame frame{{}, bytes.subspan(sizeof(FrameHeader))};
  std::memcpy(&frame.header, bytes.data(), sizeof frame.header);
  if (frame.header.kind != FrameKind::slice && bytes.size() > frame_capacity) return "bad length";
  if (const char* damage = check_frame(tag, frame)) return damage;
  return frame;
}

}  // namespace mpsystem::net
