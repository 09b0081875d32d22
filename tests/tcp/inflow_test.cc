#include "mpsystem/transports/tcp/inflow.h"

#include <doctest/doctest.h>

#include "tests/harness/random.h"
#include "tests/tcp/bare_port.h"

namespace mpsystem::testing {
namespace {

using namespace tcp;
using Payload = std::vector<std::byte>;

Payload pattern(std::size_t size) {
  Payload bytes(size);
  for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<std::byte>((at + size) % 251);
  return bytes;
}

// The end of a link that reads, and the bytes that are on their way to it.
struct Reader {
  BarePort port;
  std::size_t spent = 1000;
  Inflow inflow{port, main_pe, {2}, windows_for(2).data, spent};
  Payload scratch = Payload(Inflow::scratch_size);
  Payload wire;
  std::size_t read = 0;

  Reader& put(const Header& header, Bytes payload = {}) {
    for (const Bytes part : {header.bytes(), payload})
      wire.insert(wire.end(), part.begin(), part.end());
    return *this;
  }
  // With a credit between its pieces.
  Reader& put_data(std::size_t size) {
    const Payload payload = pattern(size);
    std::size_t done = next_piece(size);
    put(Header::of_message(7, size), Bytes(payload).first(done));
    for (; done < size; done += next_piece(size - done)) {
      put({.kind = FrameKind::credit, .value = 1});
      put({FrameKind::piece}, Bytes(payload).subspan(done, next_piece(size - done)));
    }
    return *this;
  }

  void read_up_to(std::size_t most) {
    const Inflow::Space space = inflow.space(scratch);
    const std::size_t before = read;
    for (const Buffer into : {space.landing, space.scratch}) {
      const std::size_t count = std::min({into.size(), wire.size() - read, most - (read - before)});
      copy_bytes(into.data(), Bytes(wire).subspan(read, count));
      read += count;
    }
    inflow.take_in(scratch, read - before);
  }
  void read_all() {
    do read_up_to(SIZE_MAX);
    while (read < wire.size());
  }

  Payload take() {
    REQUIRE(inflow.has_message());
    Payload payload(inflow.front().size);
    inflow.take(payload.data());
    return payload;
  }

  // Twice, as a damaged frame must stay in the way.
  std::string damage() {
    CHECK_THROWS_AS(read_all(), Error);
    try {
      read_all();
    } catch (const Error& error) {
      return std::string(error.what()).substr(std::string(error.what()).rfind(": ") + 2);
    }
    return "sound";
  }
};

TEST_CASE("messages arrive whole, however the stream is cut into reads") {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Reader reader;
    std::vector<std::size_t> sizes = {0, largest_small, largest_small + 1, 256 << 10,
                                      (256 << 10) + 1};
    for (int more = 0; more < 5; ++more) sizes.push_back(random.up_to(600'000));
    for (const std::size_t size : sizes) reader.put_data(size);
    while (reader.read < reader.wire.size()) reader.read_up_to(1 + random.up_to(200'000));

    for (const std::size_t size : sizes) CHECK(reader.take() == pattern(size));
    CHECK(reader.spent < 1000);
    CHECK(reader.port.arrived() == sizes.size() + 1000 - reader.spent);
  }
}

TEST_CASE("a message that stalls on its way to the caller's buffer still arrives whole") {
  Reader reader;
  reader.put_data(100'000).read_up_to(1000);
  Payload buffer(reader.inflow.divertible().value().size);
  reader.inflow.divert(buffer.data());
  SUBCASE("stalled") {
    reader.read_up_to(60'000);
    CHECK_FALSE(reader.inflow.end_diversion());
    buffer.assign(buffer.size(), {});
    reader.read_all();
    buffer = reader.take();
  }
  SUBCASE("not stalled") {
    reader.read_all();
    CHECK(reader.inflow.end_diversion());
  }
  CHECK(buffer == pattern(100'000));
  CHECK_FALSE(reader.inflow.has_message());
  CHECK(reader.port.arrived() == 1);
}

TEST_CASE("nothing is lost behind a message that has found no memory") {
  Reader reader;
  reader.port.largest = 0;
  reader.put_data(10).put_data(300'000).put_data(20);
  for (int attempt = 0; attempt < 4; ++attempt) CHECK_THROWS_AS(reader.read_all(), Shortage);
  reader.port.largest = SIZE_MAX;
  reader.read_all();
  for (const std::size_t size : {10U, 300'000U, 20U}) CHECK(reader.take() == pattern(size));
}

TEST_CASE("a cut counts the messages that it gives up, the one that has begun included") {
  Reader reader;
  reader.put(Header::of_message(1, 300'000), pattern(next_piece(300'000)));
  reader.put({.kind = FrameKind::cut, .value = 3}).read_all();
  CHECK(reader.port.arrived() == 3);
  CHECK_FALSE(reader.inflow.has_message());
}

TEST_CASE("a cut may give up as many messages as a window that is no multiple of their cost") {
  BarePort port;
  std::size_t spent = 0;
  Inflow inflow(port, main_pe, {2}, 10 * cost_of(0) + 1, spent);
  Payload scratch(Inflow::scratch_size);
  copy_bytes(scratch.data(), Header{.kind = FrameKind::cut, .value = 11}.bytes());
  inflow.take_in(scratch, sizeof(Header));
  CHECK(port.arrived() == 11);
}

TEST_CASE("data behind a fence waits for the system messages that were sent before it") {
  Reader reader;
  reader.put_data(1).put({.kind = FrameKind::fence, .value = 2}).put_data(2).read_all();
  CHECK(reader.take() == pattern(1));
  for (const std::uint32_t arrivals : {1U, 2U}) {
    CHECK_FALSE(reader.inflow.has_message());
    reader.inflow.note_system_arrivals(arrivals);
    reader.read_all();
  }
  CHECK(reader.take() == pattern(2));
}

TEST_CASE("a fence that has been passed stays open when the count wraps") {
  Reader reader;
  for (const std::uint32_t arrivals : {1U << 30, 3U << 30, 5U}) {
    reader.inflow.note_system_arrivals(arrivals);
    CHECK_FALSE(reader.inflow.is_fenced());
  }
}

TEST_CASE("each kind of damage to a link is named") {
  const auto damage = [](const Header& header) { return Reader().put(header).damage(); };
  CHECK(damage({.kind = FrameKind{}}) == "unknown kind");

  CHECK(damage({.opcode = 257}) == "bad opcode or size");

  CHECK(damage({.value = max_message_size + 1}) == "bad opcode or size");
  CHECK(damage({.kind = FrameKind::piece}) == "a piece of no message");
  CHECK(damage({.kind = FrameKind::credit, .value = 1001}) == "credit that was not owed");
  CHECK(damage({.kind = FrameKind::cue, .opcode = 4}) == "unknown cue");
  CHECK(damage({.kind = FrameKind::cut, .value = ~0U}) == "a cut of too much");
  CHECK(Reader().put({.kind = FrameKind::cut}).put({}).damage() == "a message out of turn");
  Reader flooded;
  for (int count = 0; count < 5; ++count) flooded.put_data(1 << 20);
  CHECK(flooded.damage() == "sent without credit");
}

}  // namespace
}  // namespace mpsystem::testing
