#include "mpsystem/transports/net/decode.h"

#include <algorithm>
#include <string>

#include "tests/unit/property.h"

namespace mpsystem::testing {
namespace {

using namespace net;

std::vector<std::byte> frame_of(const FrameHeader& header, Opcode opcode, std::size_t size) {
  FrameWriter writer;
  writer.append(opcode, std::vector<std::byte>(size));
  const Bytes sealed = writer.seal(header);
  return {sealed.begin(), sealed.end()};
}

std::string verdict(Lane tag, Bytes bytes) {
  const auto decoded = decode_frame(tag, bytes);
  return std::holds_alternative<Frame>(decoded) ? "sound" : std::get<const char*>(decoded);
}

TEST_CASE("a frame decodes to the messages that were put in it") {
  CHECK(rc::check([] {
    FrameWriter writer;
    std::vector<Message> messages;
    for (Message next = pick_message(2 * frame_capacity); writer.fits(next.payload.size());
         next = pick_message(2 * frame_capacity)) {
      writer.append(next.opcode, next.payload);
      messages.push_back(next);
    }
    const auto credits = static_cast<std::uint8_t>(pick(0, credit_window));
    const Bytes sealed = writer.seal({.credits = credits});
    RC_ASSERT(verdict(Lane::data, sealed) == "sound");

    const Frame frame = std::get<Frame>(decode_frame(Lane::data, sealed));
    RC_ASSERT(frame.header.credits == credits);
    Bytes rest = frame.records;
    for (const Message& message : messages) {
      const Record record = Record::at(rest.data());
      RC_ASSERT(record.opcode == message.opcode && record.size == message.payload.size());
      if (!Record::oversized(record.size)) {
        RC_ASSERT(std::ranges::equal(rest.subspan(sizeof record, record.size), message.payload));
      }
      rest = rest.subspan(Record::footprint(record.size));
    }
    RC_ASSERT(rest.empty());
  }));
}

TEST_CASE("a frame cut short anywhere is refused") {
  CHECK(rc::check([] {
    const std::vector<std::byte> frame = frame_of({}, 1, pick(0, Record::max_inline_size));
    RC_ASSERT(verdict(Lane::data, Bytes(frame).first(pick(0, frame.size() - 1))) != "sound");
  }));
}

TEST_CASE("the largest inline message fills a frame, and one byte more travels as a body") {
  CHECK(frame_of({}, 1, Record::max_inline_size).size() == frame_capacity);
  CHECK(frame_of({}, 1, Record::max_inline_size + 1).size() == 16);
}

TEST_CASE("a slice may be longer than other frames, and is checked too") {
  const auto slice = [](std::uint32_t message_size, std::size_t part, Lane tag = Lane::data) {
    const FrameHeader header{.kind = FrameKind::slice};
    const Record record{message_size, 1};
    std::vector<std::byte> frame(sizeof header + sizeof record + part);
    std::memcpy(frame.data(), &header, sizeof header);
    std::memcpy(frame.data() + sizeof header, &record, sizeof record);
    return verdict(tag, frame);
  };
  CHECK(slice(max_sliced_size, slice_payload) == "sound");
  CHECK(slice(max_sliced_size, slice_payload + 1) == "bad length");
  CHECK(slice(max_sliced_size + 1, 1) == "bad opcode or size");
  CHECK(slice(Record::max_inline_size, 1) == "bad opcode or size");
  CHECK(slice(max_sliced_size, 0) == "a slice is cut short");
  CHECK(slice(max_sliced_size, 1, Lane::system) == "wrong tag");
}

TEST_CASE("each kind of damage to a frame is named") {
  const auto data = [](const FrameHeader& header) {
    return verdict(Lane::data, frame_of(header, 1, 8));
  };
  CHECK(data({}) == "sound");
  CHECK(data({.kind = FrameKind{}}) == "unknown kind");
  CHECK(data({.lane = Lane{2}}) == "unknown lane");
  CHECK(data({.lane = Lane::system}) == "wrong tag");
  CHECK(data({.kind = FrameKind::credit}) == "wrong tag");
  CHECK(data({.credits = credit_window + 1}) == "too many credits");
  CHECK(data({.cue = Cue::Kind{4}}) == "unknown cue");
  CHECK(verdict(Lane::data, frame_of({}, opcodes::farewell + 1, 8)) == "bad opcode or size");
  CHECK(verdict(Lane::system, frame_of({.lane = Lane::system}, 1, 1024)) == "sound");
  CHECK(verdict(Lane::system, frame_of({.lane = Lane::system}, 1, 1025)) == "bad opcode or size");
  CHECK(verdict(Lane::system, frame_of({.kind = FrameKind::cue}, 1, 0)) ==
        "bytes after a control header");
  CHECK(verdict(Lane::data, std::vector<std::byte>(frame_capacity + 1)) == "bad length");
}

}  // namespace
}  // namespace mpsystem::testing
