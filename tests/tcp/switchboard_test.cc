#include "mpsystem/transports/tcp/switchboard.h"

#include <doctest/doctest.h>
#include <poll.h>
#include <sys/socket.h>

#include <future>

#include "mpsystem/os/tcp.h"

namespace mpsystem::testing {
namespace {

using namespace tcp;
using namespace std::chrono_literals;

constexpr const char* loopback = "127.0.0.1";

void await(const os::FileDescriptor& file, short event) {
  pollfd source{file.get(), event, 0};
  REQUIRE(poll(&source, 1, 60'000) == 1);
}

// Two PEs, each on a host of its own.
class Pair {
 public:
  Pair() {
    for (os::FileDescriptor& listener : listeners_) {
      listener = os::listen_by_tcp(loopback, {});
      directory.pes.push_back(
          {static_cast<std::uint32_t>(directory.pes.size()), os::port_of(listener)});
    }
  }

  Switchboard& start(Pe pe) {
    directory.self = pe;
    const auto note_failure = [this](Pe, std::uint32_t, const std::string& cause) {
      std::call_once(failed_, [&] { failure.set_value(cause); });
    };
    return boards_.at(pe - 1).emplace(
        std::move(listeners_.at(pe - 1)), directory,
        Overseer{[](Pe, std::uint32_t, const os::FileDescriptor&) {}, note_failure});
  }

  Directory directory{
      .addresses = {{loopback}, {loopback}}, .key = make_key(), .host_timeout = 60s};
  std::promise<std::string> failure;

 private:
  std::once_flag failed_;
  std::array<os::FileDescriptor, 2> listeners_;
  std::array<std::optional<Switchboard>, 2> boards_;
};

std::vector<Switchboard::Made> collect(Switchboard& board) {
  std::vector<Switchboard::Made> all;
  board.collect([&](Switchboard::Made& made) { all.push_back(std::move(made)); });
  return all;
}

std::unique_ptr<Stream> await_link(Switchboard& board, Pe peer) {
  await(board.bell(), POLLIN);
  std::vector<Switchboard::Made> made = collect(board);
  REQUIRE(made.size() == 1);
  CHECK(made[0].line.peer == peer);
  return std::move(made[0].stream);
}

// Returns what was on the wire.
std::string check_linked(Switchboard& first, Switchboard& second) {
  const std::unique_ptr<Stream> writer = await_link(first, 2);
  const std::unique_ptr<Stream> reader = await_link(second, 1);
  const std::string secret = "a secret of some length";
  writer->write({}, std::as_bytes(std::span(secret)));
  await(reader->socket(), POLLIN);
  std::string wire(100, '\0');
  REQUIRE(recv(reader->socket().get(), wire.data(), wire.size(), MSG_PEEK) > 0);
  std::string text(secret.size(), '\0');
  CHECK(reader->read({}, std::as_writable_bytes(std::span(text))) == text.size());
  CHECK(text == secret);
  return wire;
}

os::FileDescriptor call(const Pair& pair, Pe pe, std::string_view words) {
  os::FileDescriptor socket = os::begin_to_connect(loopback, pair.directory.pes[pe - 1].port, {});
  await(socket, POLLOUT);
  REQUIRE(send(socket.get(), words.data(), words.size(), MSG_NOSIGNAL) == std::ssize(words));
  return socket;
}

TEST_CASE("two PEs that call each other at once get one link") {
  for (int round = 0; round < 50; ++round) {
    Pair pair;
    Switchboard& first = pair.start(1);
    Switchboard& second = pair.start(2);
    if (round % 2 == 0) second.dial({1});
    first.dial({2});
    second.dial({1});
    check_linked(first, second);
  }
}

TEST_CASE("what passes over a link can be read only if it is plaintext") {
  for (const bool plaintext : {false, true}) {
    Pair pair;
    pair.directory.plaintext = plaintext;
    Switchboard& first = pair.start(1);
    first.dial({2});
    CHECK((check_linked(first, pair.start(2)).find("secret") != std::string::npos) == plaintext);
  }
}

TEST_CASE("bytes that are slipped into a link break it") {
  Pair pair;
  Switchboard& first = pair.start(1);
  first.dial({2});
  const std::unique_ptr<Stream> reader = await_link(pair.start(2), 1);
  const std::unique_ptr<Stream> writer = await_link(first, 2);
  const std::string forged = std::string("\x17\x03\x03\x00\x20", 5) + std::string(32, 'x');
  REQUIRE(send(writer->socket().get(), forged.data(), forged.size(), 0) == std::ssize(forged));
  await(reader->socket(), POLLIN);
  std::array<std::byte, 100> bytes{};
  CHECK(reader->read({}, bytes) == 0);
  CHECK(reader->failure().starts_with("TLS failed"));
}

TEST_CASE("garbage and silent callers are turned away, and a PE still gets through") {
  Pair pair;
  Switchboard& second = pair.start(2);
  for (const char* const garbage : {"GET / HTTP/1.0\r\n\r\n", "\x05\x01\x01\x01\x01\x01\x01\x01"}) {
    await(call(pair, 2, garbage), POLLRDHUP);
  }
  std::vector<os::FileDescriptor> lingering;
  lingering.reserve(100);
  for (int count = 0; count < 100; ++count) {
    lingering.push_back(call(pair, 2, count % 2 == 0 ? "" : "\x16\x03\x01"));
  }
  await(lingering.front(), POLLRDHUP);
  Switchboard& first = pair.start(1);
  first.dial({2});
  check_linked(first, second);
}

TEST_CASE("a caller with another key gets no link, even in plaintext") {
  Pair pair;
  pair.directory.plaintext = true;
  Switchboard& second = pair.start(2);
  pair.directory.key = make_key();
  pair.directory.host_timeout = 300ms;
  Switchboard& first = pair.start(1);
  first.dial({2});
  const std::string cause = pair.failure.get_future().get();
  CAPTURE(cause);
  CHECK(cause.find("127.0.0.1 (TLS failed") != std::string::npos);
  CHECK(collect(first).empty());
  CHECK(collect(second).empty());
}

TEST_CASE("a link that could not be collected is still there") {
  Pair pair;
  Switchboard& first = pair.start(1);
  Switchboard& second = pair.start(2);
  first.dial({2});
  await(second.bell(), POLLIN);
  CHECK_THROWS(second.collect([](Switchboard::Made&) { throw std::bad_alloc(); }));
  check_linked(first, second);
}

TEST_CASE("each lane has a link of its own") {
  Pair pair;
  Switchboard& first = pair.start(1);
  Switchboard& second = pair.start(2);
  for (const Lane lane : all_lanes) {
    first.dial({2, lane});
    await(second.bell(), POLLIN);
    CHECK(collect(second).at(0).line.lane == lane);
  }
}

TEST_CASE("an address at which nobody listens, or nobody answers, is passed over") {
  Pair pair;
  const os::FileDescriptor mute =
      os::listen_by_tcp("127.0.0.3", {pair.directory.pes[1].port, pair.directory.pes[1].port});
  pair.directory.addresses[1] = {"127.0.0.3", "127.0.0.2", loopback};
  Switchboard& first = pair.start(1);
  first.dial({2});
  check_linked(first, pair.start(2));
}

}  // namespace
}  // namespace mpsystem::testing
