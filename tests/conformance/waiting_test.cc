// Promises 7 to 9: probing, the cost of a backlog, sleeping, waking and signals.
#include <algorithm>
#include <thread>

#include "tests/conformance/suite.h"
#include "tests/harness/ticker.h"

namespace mpsystem::testing {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

TEST_CASE("promise 7: probe and a wait of no time return while every other PE is silent") {
  on_every_pe([](MPSystem& pe) {
    if (is_main(pe)) {
      CHECK_FALSE(pe.probe());
      for (const Duration limit : {Duration::min(), Duration(-1), Duration(0), Duration(1)}) {
        CHECK(pe.wait(limit) == Event::timeout);
      }
    }
    meet();
  });
}

TEST_CASE("promise 7: after probe says yes, recv needs nothing from the sender") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    for (const std::size_t size : {std::size_t{0}, 100 * kibibyte, oversized}) {
      if (!is_main(pe)) courier.send(main_pe, size);
      for (Pe round = 0; round < worker_count(pe); ++round) {
        while (is_main(pe) && !pe.probe()) pe.wait(forever);
        const Envelope probed = pe.probe().value_or(Envelope{});
        meet_probing(pe);
        meet();
        if (is_main(pe)) {
          CHECK(probed.size == size);
          CHECK(courier.recv().sender == probed.sender);
        }
        meet();
      }
    }
  });
}

// The CPU time of a batch of sends, probes and receives with `depth` messages waiting from this PE
// and as many from its neighbour. The least of several, since noise only ever adds.
Duration cost_with_backlog(MPSystem& pe, std::uint64_t depth) {
  constexpr std::uint64_t batches = 40;  // the first few may meet the last arrivals
  constexpr std::uint64_t batch = 100;
  std::vector<std::byte> message(32);
  for (std::uint64_t sent = 0; sent < depth; ++sent) {
    pe.send(next_pe(pe), data_opcode, message);
    pe.send(pe.this_pe(), data_opcode, message);
  }
  pe.flush();
  Duration least = forever;
  for (std::uint64_t round = 0; round < batches; ++round) {
    const Duration before = thread_cpu_time();
    for (std::uint64_t step = 0; step < batch; ++step) {
      pe.send(pe.this_pe(), data_opcode, message);
      if (pe.probe()) pe.recv(message);
    }
    least = std::min(least, thread_cpu_time() - before);
  }
  for (std::uint64_t left = 2 * depth; left > 0; --left) pe.recv(message);
  meet_probing(pe);
  return least;
}

TEST_CASE("promise 8: a backlog 100 times as deep does not make calls 10 times as dear") {
  on_every_pe([](MPSystem& pe) {
    const Duration shallow = cost_with_backlog(pe, 500);
    const Duration deep = cost_with_backlog(pe, 50'000);
    CHECK(deep.count() < 10 * shallow.count());
  });
}

TEST_CASE("promise 9: a waiting PE sleeps") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    constexpr milliseconds pause{150};
    meet();
    const Duration before = thread_cpu_time();
    if (is_main(pe)) {
      CHECK(pe.wait(pause) == Event::timeout);
      for (Pe to = 2; to <= pe.pe_count(); ++to) courier.send(to, 0);
    } else {
      courier.recv();
    }
    CHECK((thread_cpu_time() - before).count() < Duration(pause / 3).count());
  });
}

TEST_CASE("promise 9: wake ends the current wait, or else the next") {
  on_every_pe([](MPSystem& pe) {
    pe.wake();
    CHECK(pe.wait(forever) == Event::woken);
    CHECK(pe.wait(milliseconds(1)) == Event::timeout);
    for (const auto& [delay, limit] : {std::pair{milliseconds(0), forever},
                                       {milliseconds(10), forever},
                                       {milliseconds(10), forever - Duration(1)}}) {
      const std::jthread waker([&pe, delay] {
        std::this_thread::sleep_for(delay);
        pe.wake();
      });
      CHECK(pe.wait(limit) == Event::woken);
    }
  });
}

TEST_CASE("promise 9: a timer signal disturbs no call") {
  on_every_unstarted_pe(courier_options(), [](MPSystem& pe) {
    const unsigned ticks_before = Ticker::ticks();
    const Ticker ticker;
    pe.start();
    pe.sync();
    const auto start = steady_clock::now();
    CHECK(pe.wait(milliseconds(20)) == Event::timeout);
    CHECK(steady_clock::now() - start >= milliseconds(20));
    meet();
    Courier courier(pe);
    for (std::size_t size = 1; size <= oversized; size *= 4) {
      courier.send(next_pe(pe), size);
      CHECK(courier.recv().size == size);
    }
    meet_probing(pe);
    CHECK(pe.quit_together() == 0);
    CHECK(Ticker::ticks() > ticks_before);
  });
}

TEST_CASE("the calling thread may change from one call to the next") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    std::thread([&] { courier.send(next_pe(pe), 100 * kibibyte); }).join();
    std::thread([&] { CHECK(courier.recv().size == 100 * kibibyte); }).join();
  });
}

}  // namespace
}  // namespace mpsystem::testing
