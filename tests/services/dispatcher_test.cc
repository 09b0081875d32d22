#include <array>

#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/channel.h"
#include "mpsystem/services/collectives.h"
#include "tests/services/service_job.h"

namespace mpsystem::testing {
namespace {

void send_number(MPSystem& job, Pe to, Opcode opcode, std::uint64_t number) {
  job.send(to, opcode, std::as_bytes(std::span(&number, 1)));
}

std::uint64_t receive_number(MPSystem& job, Opcode opcode) {
  std::uint64_t number = 0;
  CHECK(job.recv(std::as_writable_bytes(std::span(&number, 1))).opcode == opcode);
  return number;
}

// Whatever the previous PE sent before it called this has been set aside by the time it returns.
void set_aside_from_previous(Dispatcher& job) {
  char token = 0;
  ChannelGroup ring;
  ring.add(Channel::sender(job, "token", next_pe(job), Region::contiguous(token)));
  ring.add(Channel::receiver(job, "token", previous_pe(job), Region::contiguous(token)));
  ring.start();
  ring.wait();
}

TEST_CASE("the runtime's messages keep their order through every service") {
  with_services({.refusal_odds = 3}, [](Dispatcher& job, Spy& /*spy*/) {
    ActiveMessages messages(job);
    const auto ignore = messages.add_handler<int>([](Pe, int) {});
    Random shared = seeded(1);
    Random own = shared.split(job.this_pe());
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::vector<std::byte> storage;
    const auto receive_next = [&] {
      const Envelope message = job.recv_growing(storage);
      REQUIRE(message.opcode == data_opcode);
      REQUIRE(storage[message.size - 1] == static_cast<std::byte>(received++));
    };
    for (int round = 0; round < 60; ++round) {
      for (auto count = shared.below(8); count > 0; --count) {
        const std::vector payload(1 + own.up_to(100'000), static_cast<std::byte>(sent++));
        job.send(next_pe(job), data_opcode, payload);
      }
      messages.send(next_pe(job), ignore, round);
      const int service = shared.below(3);
      if (service == 0) barrier(job);
      if (service == 1) messages.quiesce();
      if (service == 2) set_aside_from_previous(job);
      while (received < sent && !own.one_in(4)) receive_next();
    }
    while (received < sent) receive_next();
    messages.quiesce();
    CHECK(!job.probe());
    meet();
  });
}

TEST_CASE("system messages overtake data that was set aside") {
  with_services([](Dispatcher& job) {
    for (const std::uint64_t number : {1U, 2U}) send_number(job, next_pe(job), data_opcode, number);
    set_aside_from_previous(job);
    meet();  // or the backend would do the overtaking
    send_number(job, next_pe(job), system_opcode, 3);
    set_aside_from_previous(job);
    while (job.probe()->opcode != system_opcode) {
    }
    CHECK(receive_number(job, system_opcode) == 3);
    CHECK(receive_number(job, data_opcode) == 1);

    // This one is still in the backend, and too large for the message that the probe promised.
    CHECK(job.probe()->opcode == data_opcode);
    meet();
    std::array<std::byte, 100> large{};
    job.send(next_pe(job), system_opcode, large);
    send_number(job, next_pe(job), data_opcode, 4);
    meet();
    CHECK(receive_number(job, data_opcode) == 2);
    while (job.wait(forever) != Event::message || job.probe()->opcode != system_opcode) {
    }
    CHECK(job.recv(large).size == large.size());
    CHECK(receive_number(job, data_opcode) == 4);
    meet();
  });
}

TEST_CASE("a message that was set aside survives a buffer that is too small") {
  with_services([](Dispatcher& job) {
    send_number(job, next_pe(job), data_opcode, 7);
    set_aside_from_previous(job);
    CHECK(job.wait(forever) == Event::message);
    CHECK_THROWS_AS(job.recv({}), BufferTooSmall);
    CHECK(receive_number(job, data_opcode) == 7);
    meet();  // keeps the workers' notices out of the way
  });
}

TEST_CASE("the runtime sees its own events and none of the services' messages") {
  with_services([](Dispatcher& job) {
    job.wake();
    barrier(job);
    CHECK(job.wait(forever) == Event::woken);

    int value = job.this_pe() == main_pe ? 42 : 0;
    if (job.this_pe() == main_pe) broadcast(job, value, main_pe);
    meet();
    CHECK(job.wait(std::chrono::milliseconds(2)) == Event::timeout);
    CHECK(job.wait(Duration::zero()) == Event::timeout);
    if (job.this_pe() != main_pe) broadcast(job, value, main_pe);
    CHECK(value == 42);
    meet();
  });
}

TEST_CASE("a waiting message hides neither a wake nor room") {
  with_services([](Dispatcher& job) {
    for (const bool set_aside : {false, true}) {
      send_number(job, job.this_pe(), data_opcode, 5);
      if (set_aside) set_aside_from_previous(job);
      job.wake();
      CHECK(job.wait(forever) == Event::woken);
      CHECK(job.wait(forever) == Event::message);
      CHECK(receive_number(job, data_opcode) == 5);
    }
    meet();
  });
  with_services({.refusal_odds = 1}, [](Dispatcher& job, Spy& /*spy*/) {
    if (job.pe_count() == 1) return;
    send_number(job, job.this_pe(), data_opcode, 6);
    CHECK(!job.try_send(next_pe(job), data_opcode, {}));
    CHECK(job.wait(forever) == Event::room);
    CHECK(job.wait(forever) == Event::message);
    meet();
    job.quit(1);  // a farewell would be refused for ever
  });
}

TEST_CASE("the services' opcodes are not the runtime's to use") {
  with_services([](Dispatcher& job) {
    CHECK_FAILS(job.send(1, max_opcode + 1, {}), Error, "opcode 240 is over the runtime's limit");
  });
}

TEST_CASE("room for a refused message is reported after a service has waited") {
  with_services([](Dispatcher& job) {
    if (job.pe_count() == 1) return;
    const std::vector<std::byte> payload(50'000);
    while (job.this_pe() == 2 && job.try_send(main_pe, data_opcode, payload)) {
    }
    meet();
    barrier(job);
    barrier(job);
    if (job.this_pe() == 2) CHECK(job.wait(forever) == Event::room);
    meet();
  });
}

TEST_CASE("services are refused before sync and after quit") {
  with_unstarted_services({}, [](Dispatcher& job, Spy& /*spy*/) {
    CHECK_FAILS(barrier(job), Error, "between sync and quit");
    job.start();
    CHECK_FAILS(ActiveMessages{job}, Error, "between sync and quit");
    job.sync();
    CHECK(job.quit_together() == 0);
    CHECK_FAILS(barrier(job), Error, "between sync and quit");
    CHECK(job.quit(0) == 0);
  });
}

}  // namespace
}  // namespace mpsystem::testing
