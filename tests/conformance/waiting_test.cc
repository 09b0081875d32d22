// Promises 7 to 9: probing, the cost of a backlog, sleeping, waking and signals.
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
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

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

#if defined(__x86_64__) && !defined(UNDER_THREAD_SANITIZER)
// How many instructions this thread runs in `work`, up to `limit`. While the processor's trap flag
// is set, each one raises SIGTRAP.
std::int64_t count_instructions(std::int64_t limit, const std::function<void()>& work) {
  static std::atomic<std::int64_t> left;
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t*, void* context) {
    constexpr greg_t trap_flag = 0x100;
    greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
    flags = --left > 0 ? flags | trap_flag : flags & ~trap_flag;
  };
  REQUIRE(sigaction(SIGTRAP, &action, nullptr) == 0);
  left = limit;
  static_cast<void>(std::raise(SIGTRAP));
  work();
  return limit - std::max<std::int64_t>(left.exchange(0), 0);
}

// The main PE's instructions, up to `limit`, for a batch of sends, probes and receives with `depth`
// messages waiting from itself, and as many from PE 2 as that had room for. The least of several,
// since a batch may meet a late arrival or grow a buffer.
std::int64_t cost_with_backlog(MPSystem& pe, std::uint64_t depth, std::int64_t limit) {
  std::vector<std::byte> message(32);
  const auto run_batch = [&] {
    for (int step = 0; step < 2; ++step) {
      pe.send(pe.this_pe(), data_opcode, message);
      if (pe.probe()) pe.recv(message);
    }
  };
  std::uint64_t sent = 0;
  for (; is_main(pe) && sent < depth; ++sent) pe.send(main_pe, data_opcode, message);
  while (pe.this_pe() == 2 && sent < depth && pe.try_send(main_pe, data_opcode, message)) ++sent;
  std::uint64_t waiting = sum_over_pes(sent);
  meet_probing(pe);
  // Over TCP, a megabyte of them may still be on their way.
  const std::int64_t too_many = limit;
  for (int batch = 0; is_main(pe) && batch < (limit == too_many ? 30 : 3); ++batch) {
    limit = count_instructions(limit, run_batch);
  }
  for (; is_main(pe) && waiting > 0; --waiting) pe.recv(message);
  meet_probing(pe);
  return limit;
}

TEST_CASE("promise 8: a backlog 100 times as deep does not make calls 4 times as dear") {
  on_every_pe([](MPSystem& pe) {
    constexpr std::int64_t plenty = 1'000'000;
    const std::int64_t shallow = cost_with_backlog(pe, 500, plenty);
    const std::int64_t deep = cost_with_backlog(pe, 50'000, 4 * shallow);
    if (!is_main(pe)) return;
    CHECK(shallow < plenty);
    CHECK(deep < 4 * shallow);
  });
}
#else
TEST_CASE("promise 8: the cost of a backlog") {
  std::puts("SKIPPED: counting instructions needs x86-64, without ThreadSanitizer");
}
#endif

// Each round takes one look at each PE, a while into its wait. Load can make a look find a PE
// awake between two naps, which only adds a round. One that spins is never found asleep.
TEST_CASE("promise 9: a waiting PE sleeps") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    const ThreadView waiter;
    unsigned found_asleep = 0;
    for (unsigned round = 0; sum_over_pes(found_asleep < 10 ? 1 : 0) > 0; ++round) {
      REQUIRE(round < 500);
      const std::jthread watcher([&] {
        std::this_thread::sleep_for(milliseconds(10));
        if (waiter.is_asleep()) ++found_asleep;
        meet();
        if (is_main(pe)) pe.wake();
      });
      if (is_main(pe)) {
        CHECK(pe.wait(std::chrono::hours(1)) == Event::woken);
        for (Pe to = 2; to <= pe.pe_count(); ++to) courier.send(to, 0);
      } else {
        courier.recv();
      }
    }
  });
}

TEST_CASE("promise 9: wake ends the current wait, or else the next") {
  on_every_pe([](MPSystem& pe) {
    pe.wake();
    CHECK(pe.wait(forever) == Event::woken);
    CHECK(pe.wait(milliseconds(1)) == Event::timeout);
    for (const Duration limit : {forever, forever - Duration(1)}) {
      once_asleep_in([&] { CHECK(pe.wait(limit) == Event::woken); }, [&] { pe.wake(); });
    }
    const std::jthread racer([&] { pe.wake(); });
    CHECK(pe.wait(forever) == Event::woken);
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
