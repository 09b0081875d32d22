// The descriptor and flush_for.
#include "mpsystem/events.h"

#include <thread>

#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

using std::chrono::milliseconds;

// As an event loop waits. A lost wake-up hangs.
Event await_event(MPSystem& pe) {
  const int fd = descriptor(pe);
  for (;; readable(fd, -1)) {
    if (const Event event = pe.wait(Duration::zero()); event != Event::timeout) return event;
  }
}

TEST_CASE("the descriptor tells of every message, whatever its size and lane") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    constexpr std::uint64_t seed = 12;
    CAPTURE(seed);
    Random random = Random(seed).split(pe.this_pe());
    const auto pass_on = [&](int lap) {
      if (lap % 5 == 4) return courier.send(next_pe(pe), 100, system_opcode);
      courier.send(next_pe(pe), lap == 7 ? oversized : random.up_to(100 * kibibyte));
      pe.flush();
    };
    for (int lap = 0; lap < 60; ++lap) {
      if (is_main(pe)) pass_on(lap);
      CHECK(await_event(pe) == Event::message);
      courier.recv();
      if (!is_main(pe)) pass_on(lap);
    }
  });
}

TEST_CASE("the descriptor is quiet after a timeout, and tells of a wake or a message to itself") {
  on_every_pe([](MPSystem& pe) {
    const int fd = descriptor(pe);
    const auto quieten = [&] {
      do {
        REQUIRE(pe.wait(Duration::zero()) == Event::timeout);
      } while (readable(fd, 5));
    };
    quieten();
    const std::jthread waker([&] { pe.wake(); });
    CHECK(readable(fd, -1));
    CHECK(await_event(pe) == Event::woken);
    quieten();
    pe.send(pe.this_pe(), data_opcode, {});
    CHECK(readable(fd, -1));
    CHECK(pe.recv({}).sender == pe.this_pe());
  });
}

TEST_CASE("the descriptor tells of room, and of the end of the job") {
  on_every_unstarted_pe(courier_options(), [](MPSystem& pe) {
    pe.start();
    pe.sync();
    Courier courier(pe);
    const std::uint64_t total = sum_over_pes(is_main(pe) ? 0 : courier.fill(main_pe, 3 * kibibyte));
    if (is_main(pe)) {
      courier.recv(total);
    } else {
      CHECK(await_event(pe) == Event::room);
      pe.flush();
    }
    meet();
    if (!is_main(pe)) CHECK(await_event(pe) == Event::message);
    CHECK(pe.quit(0) == 0);
  });
}

TEST_CASE("flush_for gives up at its limit or on a wake, and otherwise flushes") {
  on_every_pe([](MPSystem& pe) {
    CHECK(flush_for(pe, forever));
    std::vector<Loan> loans(is_main(pe) ? 0 : 8);
    for (Loan& each : loans) each = loan(pe, main_pe, oversized);
    for (Loan& each : loans) each.send(data_opcode, oversized);
    if (!is_main(pe)) {
      CHECK_FALSE(flush_for(pe, milliseconds(5)));
      pe.wake();
      CHECK_FALSE(flush_for(pe, forever));
    }
    const std::uint64_t total = sum_over_pes(loans.size());
    for (std::uint64_t read = 0; is_main(pe) && read < total; ++read) std::ignore = borrow(pe);
    CHECK(flush_for(pe, forever));
    meet();
  });
}

}  // namespace
}  // namespace mpsystem::testing
