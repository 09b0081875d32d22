#include <deque>

#include "mpsystem/shm/ring_reader.h"
#include "mpsystem/shm/ring_writer.h"
#include "tests/unit/property.h"

namespace mpsystem::testing {
namespace {

// Both ends of a ring, each moved one step at a time.
template <std::size_t Capacity>
struct RingOf {
  static constexpr std::size_t capacity = Capacity;

  // Returns whether it began the message.
  bool begin(const Message& message) {
    if (!unwritten.empty() || !writer.has_room(message.payload.size())) return false;
    const Bytes payload = sent.emplace_back(message).payload;
    if (payload.size() <= writer.piece()) {
      writer.put(message.opcode, payload);
    } else {
      writer.open(message.opcode, payload.size());
      unwritten = payload;
    }
    return true;
  }

  bool write_piece() {
    if (unwritten.empty() || !writer.can_stream(unwritten)) return false;
    unwritten = writer.stream(unwritten);
    return true;
  }

  bool read_piece(std::size_t most) {
    if (reader.unread() == 0) {
      if (!reader.has_header()) return false;
      const shm::RingHeader header = reader.header();
      received.push_back({header.opcode, std::vector<std::byte>(header.size)});
      reader.open(header.size);
    } else if (reader.available() == 0) {
      return false;
    }
    const Buffer rest = Buffer(received.back().payload).last(reader.unread());
    if (reader.read(rest.data(), std::min(most, reader.available()))) ++rooms_reported;
    return true;
  }

  shm::RingControl control{};
  std::vector<std::uint64_t> memory = std::vector<std::uint64_t>(capacity / 8);
  shm::RingWriter writer{control, std::as_writable_bytes(std::span(memory))};
  shm::RingReader reader{control, std::as_writable_bytes(std::span(memory))};
  std::deque<Message> sent;
  std::deque<Message> received;
  Bytes unwritten;
  int rooms_reported = 0;
};

using Ring = RingOf<shm::RingView::min_capacity>;
using RingOfFullPieces = RingOf<32768>;

TEST_CASE_TEMPLATE("a ring delivers messages of any size in order, however its ends interleave",
                   AnyRing, Ring, RingOfFullPieces) {
  CHECK(rc::check([] {
    AnyRing ring;
    for (std::size_t steps = pick(1, 200); steps > 0; --steps) {
      if (pick(0, 1) == 0) {
        ring.read_piece(pick(1, AnyRing::capacity));
      } else if (!ring.write_piece()) {
        ring.begin(pick_message(3 * AnyRing::capacity));
      }
    }
    while (ring.write_piece() || ring.read_piece(AnyRing::capacity)) {
    }
    RC_ASSERT(ring.received == ring.sent);
  }));
}

TEST_CASE("an empty ring takes the largest message that fits, whole, wherever its ends stand") {
  CHECK(rc::check([] {
    Ring ring;
    for (std::size_t messages = pick(0, 20); messages > 0; --messages) {
      RC_ASSERT(ring.begin(pick_message(ring.writer.piece())));
      ring.read_piece(Ring::capacity);
    }
    RC_ASSERT(ring.begin({1, std::vector<std::byte>(Ring::capacity / 4 * 3)}));
    while (ring.write_piece()) {
    }
    RC_ASSERT(ring.unwritten.empty());
  }));
}

TEST_CASE_FIXTURE(Ring, "a reader reports room once, and only after the writer was refused") {
  const Message message{1, std::vector<std::byte>(100)};
  for (int count = 0; count < 100; ++count) {
    REQUIRE(begin(message));
    read_piece(capacity);
  }
  CHECK(rooms_reported == 0);
  while (begin(message)) {
  }
  while (read_piece(capacity)) {
  }
  CHECK(rooms_reported == 1);
  CHECK(begin(message));
}

}  // namespace
}  // namespace mpsystem::testing
