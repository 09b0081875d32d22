#include <doctest/doctest.h>

#include "tests/simulation/mortal_job.h"
#include "tests/survival/rounds.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("workers may die at any step, and the survivors keep every promise") {
  MortalJob::Outcome all;
  for (std::uint64_t seed = 1; seed <= 1000; ++seed) {
    CAPTURE(seed);
    const MortalJob job{seed, static_cast<Pe>(2 + seed % 5), static_cast<unsigned>(seed % 7),
                        Postman::options()};
    MortalJob::Outcome outcome;
    REQUIRE_NOTHROW(outcome = job.run([seed](Dispatcher& pe) {
      const Rounds rounds{seed, 200, [](bool) {}, [&] { return pe.wait(forever); }};
      require(rounds.play(pe) == 0, "the job failed");
    }));
    all.losses += outcome.losses;
    all.losses_in_quit += outcome.losses_in_quit;
    all.returns += outcome.returns;
  }
  MESSAGE(all.losses, " losses, ", all.losses_in_quit, " of them in quit, and ", all.returns,
          " returns");
  CHECK(all.losses_in_quit > 100);
  CHECK(all.returns > 500);
}

}  // namespace
}  // namespace mpsystem::testing
