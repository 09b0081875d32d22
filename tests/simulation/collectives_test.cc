// Collectives on the simulated network.
#include <doctest/doctest.h>

#include "tests/services/random_collective.h"
#include "tests/simulation/simulation.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("collectives of overlapping groups give the right results") {
  for (std::uint64_t seed = 1; seed <= 400; ++seed) {
    CAPTURE(seed);
    Simulation simulation = Simulation::with_services(
        seed, static_cast<Pe>(seed % 20 == 0 ? 17 + seed / 20 : 1 + seed % 9));
    simulation.is_patient = seed % 2 == 0;
    REQUIRE_NOTHROW(simulation.run([&](MPSystem& pe, const auto& /*pause*/) {
      pe.start();
      pe.sync();
      const std::string wrong = run_overlapping_collectives(
          static_cast<Dispatcher&>(pe), Random(seed), 4, seed % 25 == 1 ? 70'000 : 60);
      if (!wrong.empty()) throw Error(pe.this_pe(), "a wrong result of " + wrong);
      if (pe.quit_together() != 0) throw Error(pe.this_pe(), "the job failed");
    }));
  }
}

TEST_CASE("whatever two calls differ in, every PE hears of it") {
  for (std::uint64_t seed = 1; seed <= 1000; ++seed) {
    CAPTURE(seed);
    const auto pe_count = static_cast<Pe>(2 + seed % 7);
    Pe told = 0;
    REQUIRE_NOTHROW(
        Simulation::with_services(seed, pe_count).run([&](MPSystem& pe, const auto& pause) {
          pe.start();
          pe.sync();
          std::vector<Pe> members(pe_count);
          std::iota(members.begin(), members.end(), main_pe);
          const Group group(static_cast<Dispatcher&>(pe), members);
          Random random(seed);
          const std::uint64_t usual = random.next() % RandomCollective::kinds;
          const std::uint64_t other = usual + 1 + random.below(RandomCollective::kinds - 1);
          const Pe first_odd_pe = 2 + random.below(pe_count - 1);
          RandomCollective call(random, pe.this_pe() < first_odd_pe ? usual : other, group, 10);
          std::string message;
          try {
            call.begin(group).wait();
            // If all only sent, a barrier may be over before their messages have been looked at.
            for (;;) barrier(group);
          } catch (const Error& error) {
            message = error.what();
          }
          if (message.find("disagree about collective 1") == std::string::npos) {
            throw Error(pe.this_pe(), "the error was '" + message + "'");
          }
          // It stays in the job, so the others cannot learn from its leaving.
          for (++told; told < pe_count; pause()) pe.wait(Duration::zero());
          pe.quit_together();
        }));
  }
}

}  // namespace
}  // namespace mpsystem::testing
