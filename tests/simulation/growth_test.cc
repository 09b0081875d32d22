// How the cost of sync, a barrier and shutdown grows with the number of PEs. docs/performance.md
// has the table that this prints.
#include <doctest/doctest.h>

#include <bit>
#include <cstdio>

#include "mpsystem/services/collectives.h"
#include "tests/simulation/simulation.h"

namespace mpsystem::testing {
namespace {

// Each PE has a host to itself. All of them end one piece of work before any begins the next.
std::array<Cost, 3> measure(Pe pe_count) {
  Meter meter;
  Simulation simulation = Simulation::with_services(1, pe_count);
  simulation.is_patient = true;
  simulation.host_count = pe_count;
  simulation.meter = &meter;
  std::array<Cost, 3> costs;
  std::array<Pe, 3> done{};
  simulation.run([&](MPSystem& pe, const auto& pause) {
    const auto end = [&](std::size_t work) {
      if (++done.at(work) == pe_count) costs.at(work) = meter.take();
      while (work + 1 < done.size() && done.at(work) < pe_count) pause();
    };
    pe.start();
    pe.sync();
    end(0);
    barrier(static_cast<Dispatcher&>(pe));
    end(1);
    pe.quit_together();
    end(2);
  });
  return costs;
}

TEST_CASE("sync and shutdown take a few messages for each PE, and a barrier takes log steps") {
  for (const Pe pe_count : {4U, 64U, 512U, 4096U}) {
    CAPTURE(pe_count);
    const auto [sync, barrier, shutdown] = measure(pe_count);
    for (const auto& [name, cost] :
         {std::pair("sync", sync), {"barrier", barrier}, {"shutdown", shutdown}}) {
      std::printf("%4u PEs, %-8s %6zu messages, %4zu from the busiest PE, %2zu steps\n", pe_count,
                  name, cost.messages, cost.most_from_one, cost.steps);
    }
    const std::size_t workers = pe_count - 1;
    const auto depth = static_cast<std::size_t>(std::bit_width(workers));
    CHECK(sync.messages == 2 * workers);
    CHECK(sync.steps == 2);
    CHECK(barrier.messages == depth * pe_count);
    CHECK(barrier.steps == depth);
    CHECK(shutdown.messages <= 3 * workers);
    CHECK(shutdown.steps <= 3);
  }
}

}  // namespace
}  // namespace mpsystem::testing
