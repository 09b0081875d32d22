// Promise 11: misuse throws an error that names the PE and the cause, and changes nothing.
#include <sys/mman.h>

#include <string>

#include "mpsystem/engine/backend.h"
#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

std::string error_from(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void check_refused(const MPSystem& pe, const std::string& cause,
                   const std::function<void()>& call) {
  const std::string message = error_from(call);
  CAPTURE(message);
  CAPTURE(cause);
  CHECK(message.starts_with("mpsystem: PE " + std::to_string(pe.this_pe()) + ": "));
  CHECK(message.find(cause, message.find(": ", message.find("PE"))) != std::string::npos);
}

void check_sends_refused(MPSystem& pe, const std::string& cause, Pe to, Opcode opcode, Bytes data) {
  check_refused(pe, cause, [&] { pe.send(to, opcode, data); });
  check_refused(pe, cause, [&] { static_cast<void>(pe.try_send(to, opcode, data)); });
}

TEST_CASE("promise 11: a bad PE, opcode or size is refused, and the job goes on") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    const Pe beyond = pe.pe_count() + 1;
    const Pe next = next_pe(pe);
    check_sends_refused(pe, "PE 0", 0, data_opcode, {});
    check_sends_refused(pe, "PE " + std::to_string(beyond), beyond, data_opcode, {});
    for (const Opcode opcode : {max_opcode + 1, opcode_count - 1, opcode_count}) {
      check_sends_refused(pe, "opcode " + std::to_string(opcode), next, opcode, {});
    }

    // Unreadable, so a backend that looked at a byte before refusing would crash.
    constexpr std::size_t size = max_message_size + 1;
    void* memory = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    const Bytes too_long(static_cast<const std::byte*>(memory), size);
    check_sends_refused(pe, std::to_string(size), next, data_opcode, too_long);
    check_sends_refused(pe, "1025", next, system_opcode, too_long.first(1025));
    CHECK(munmap(memory, size) == 0);

    courier.send(next, 5);
    CHECK(courier.recv().size == 5);
  });
}

void check_traffic_refused(MPSystem& pe, const std::string& cause) {
  check_sends_refused(pe, cause, main_pe, data_opcode, {});
  check_refused(pe, cause, [&] { pe.recv({}); });
  check_refused(pe, cause, [&] { static_cast<void>(pe.probe()); });
  check_refused(pe, cause, [&] { pe.wait(forever); });
  check_refused(pe, cause, [&] { pe.flush(); });
}

TEST_CASE("promise 11: a call out of order is refused") {
  on_every_unstarted_pe({}, [](MPSystem& pe) {
    CHECK(error_from([&] { pe.sync(); }).find("start") != std::string::npos);
    CHECK(error_from([&] { pe.recv({}); }).find("start") != std::string::npos);
    pe.wake();
    pe.start();
    check_refused(pe, "start", [&] { pe.start(); });
    check_traffic_refused(pe, "sync");
    pe.sync();
    check_refused(pe, "sync", [&] { pe.sync(); });
    CHECK(pe.quit_together() == 0);
    check_traffic_refused(pe, "quit");
    pe.wake();
  });
}

TEST_CASE("promise 11: a Gather callback may catch the error of any call that it makes") {
  on_every_unstarted_pe({}, [](MPSystem& pe) {
    pe.start();
    pe.sync();
    const auto misbehave = [&] {
      check_traffic_refused(pe, "quit");
      check_refused(pe, "quit", [&] { pe.gather_at_quit({}); });
      check_refused(pe, "quit", [&] { pe.quit(1); });
      return std::vector<std::byte>();
    };
    pe.gather_at_quit({misbehave, [&](Pe, Bytes) { misbehave(); }});
    CHECK(pe.quit_together() == 0);
  });
}

TEST_CASE("promise 11: a bad option is refused before the job starts") {
  for (const Options& options : {Options{.system_opcodes = {opcode_count - 1}},
                                 Options{.notice_opcode = opcode_count - 1}}) {
    on_every_backend(options, [&](std::unique_ptr<Backend> backend) {
      CHECK_THROWS_WITH_AS(engine_on(std::move(backend), options), doctest::Contains("opcode 255"),
                           Error);
    });
  }
}

TEST_CASE("promise 11: a buffer that is too small loses nothing") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    for (const auto& [size, opcode] : {std::pair{std::size_t{1}, data_opcode},
                                       {kibibyte, system_opcode},
                                       {oversized, data_opcode}}) {
      courier.send(next_pe(pe), size, opcode);
      std::vector<std::byte> short_by_one(size - 1);
      check_refused(pe, std::to_string(size), [&] { pe.recv(short_by_one); });
      CHECK_THROWS_AS(pe.recv({}), BufferTooSmall);
      CHECK(courier.recv().size == size);
      meet_probing(pe);
    }
  });
}

}  // namespace
}  // namespace mpsystem::testing
