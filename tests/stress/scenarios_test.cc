// Many scenarios in one program: cheaper than a launch each, and open to the sanitizers.
#include <doctest/doctest.h>

#include "tests/harness/courier.h"
#include "tests/harness/harness.h"
#include "tests/stress/scenario.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("every scenario ends with one allowed status and no frame unaccounted for") {
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    const Scenario scenario = make_scenario(seed, job_size(), 100 * kibibyte);
    CAPTURE(seed);
    on_every_unstarted_pe(courier_options(), [&](MPSystem& pe) {
      INFO("seed ", seed, ": ", scenario.describe());
      const int status = play(scenario, pe);
      CHECK(scenario.allows(status));
      CHECK(sum_over_pes(static_cast<unsigned>(status)) == static_cast<Pe>(status) * job_size());
      check_frames_balance(pe);
    });
  }
}

}  // namespace
}  // namespace mpsystem::testing
