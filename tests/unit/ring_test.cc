#include <deque>

#include "mpsystem/transports/shm/ring_reader.h"
#include "mpsystem/transports/shm/ring_writer.h"
#include "tests/unit/property.h"

namespace mpsystem::testing {
namespace {

// Both ends of a ring, each moved one step at a time.
struct Ring {
  bool write(const Message& message, std::size_t cut = 0) {
    const Bytes payload = message.payload;
    if (!writer.has_room(payload.size())) return false;
    writer.put(shm::RecordKind::message, message.opcode, payload.first(cut), payload.subspan(cut));
    sent.push_back(message);
    return true;
  }

  bool read() {
    if (!reader.has_record()) return false;
    if (reader.follow_move()) return read();
    const shm::RingHeader header = reader.header();
    const Buffer into =
        received.emplace_back(Message{header.opcode, std::vector<std::byte>(header.size)}).payload;
    const std::size_t half = into.size() / 2;
    reader.copy(into.first(half));
    reader.copy(into.subspan(half), half);
    if (reader.pop(header.size)) ++rooms_reported;
    return true;
  }

  shm::Progress consumed{};
  std::vector<std::uint64_t> memory = std::vector<std::uint64_t>(shm::RingView::min_capacity / 8);
  std::vector<std::uint64_t> porch = std::vector<std::uint64_t>(shm::RingMemory::porch_size / 8);
  shm::RingMemory places{consumed, reinterpret_cast<std::byte*>(porch.data()),
                         std::as_writable_bytes(std::span(memory))};
  shm::RingWriter writer{places};
  shm::RingReader reader{places};
  std::deque<Message> sent;
  std::deque<Message> received;
  int rooms_reported = 0;
};

TEST_CASE("a ring delivers records in order, however its ends interleave") {
  CHECK(rc::check([] {
    Ring ring;
    for (std::size_t steps = pick(1, 200); steps > 0; --steps) {
      const Message message = pick_message(ring.writer.max_payload());
      pick(0, 1) == 0 ? ring.read() : ring.write(message, pick(0, message.payload.size()));
    }
    while (ring.read()) {
    }
    RC_ASSERT(ring.received == ring.sent);
  }));
}

TEST_CASE("an empty ring takes the largest record, wherever its ends stand") {
  CHECK(rc::check([] {
    Ring ring;
    for (std::size_t messages = pick(0, 20); messages > 0; --messages) {
      RC_ASSERT(ring.write(pick_message(ring.writer.max_payload())) && ring.read());
    }
    RC_ASSERT(ring.writer.has_room(ring.writer.max_payload()));
  }));
}

TEST_CASE_FIXTURE(Ring, "a ring's memory is untouched until its porch is full") {
  const Message message{1, std::vector<std::byte>(8, std::byte{1})};
  const auto is_untouched = [&] { return std::ranges::count(memory, 0) == std::ssize(memory); };
  for (int count = 0; count < 15; ++count) REQUIRE(write(message));
  CHECK(is_untouched());
  REQUIRE(write(message));
  CHECK(!is_untouched());

  std::size_t seen = 0;
  reader.for_each_record([&](const shm::RingReader& record) { seen += record.header().size; });
  CHECK(seen == 16 * 8);
  while (read()) {
  }
  CHECK(received == sent);
}

TEST_CASE_FIXTURE(Ring, "a reader reports room once, and only after the writer was refused") {
  const Message message{1, std::vector<std::byte>(100)};
  for (int count = 0; count < 100; ++count) REQUIRE((write(message) && read()));
  CHECK(rooms_reported == 0);
  while (write(message)) {
  }
  while (read()) {
  }
  CHECK(rooms_reported == 1);
  CHECK(write(message));
}

}  // namespace
}  // namespace mpsystem::testing
