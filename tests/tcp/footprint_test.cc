// What a PE of the tcp backend costs while it does little.
#include <sys/resource.h>

#include "mpsystem/events.h"
#include "mpsystem/os/open_files.h"
#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("a worker has one socket for each peer that it has talked to, and none is left") {
  job_size();  // which opens the harness's own files
  with_couriers([](MPSystem& /*pe*/, Courier& /*courier*/) {});
  const std::size_t outside = os::open_files().size();
  with_couriers([](MPSystem& pe, Courier& courier) {
    const std::size_t before = os::open_files().size();
    meet();
    if (pe.this_pe() == 2 || pe.this_pe() == 3) {
      courier.send(5 - pe.this_pe(), 8);
      courier.recv();
    }
    meet();
    // A call that gave way to the other end's may take a moment to go.
    const std::size_t links = pe.this_pe() == 2 || pe.this_pe() == 3 ? 1 : 0;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (os::open_files().size() > before + links && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
    CHECK(os::open_files().size() == before + links);
  });
  CHECK(os::open_files().size() == outside);
}

long sleeps_of_other_threads() {
  rusage all{};
  rusage own{};
  REQUIRE((getrusage(RUSAGE_SELF, &all) == 0 && getrusage(RUSAGE_THREAD, &own) == 0));
  return all.ru_nvcsw - own.ru_nvcsw;
}

// A timer of under half a second would show in every round.
TEST_CASE("no thread of an idle PE wakes") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    courier.send(next_pe(pe), 8);
    courier.recv();
    static_cast<void>(descriptor(pe));
    const std::jthread watcher([&] {
      bool woke = true;
      for (int round = 0; woke && round < 20; ++round) {
        const long before = sleeps_of_other_threads();
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        woke = sleeps_of_other_threads() != before;
      }
      CHECK_FALSE(woke);
      pe.wake();
    });
    CHECK(pe.wait(Duration::zero()) == Event::timeout);
    CHECK(pe.wait(forever) == Event::woken);
  });
}

}  // namespace
}  // namespace mpsystem::testing
