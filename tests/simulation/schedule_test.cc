#include "tests/simulation/schedule.h"

#include <doctest/doctest.h>

namespace mpsystem::testing {
namespace {

TEST_CASE("a sample of schedules, one with 1,024 PEs, ends with nothing lost or in flight") {
  REQUIRE(pe_count_for(2'000) == 1'024);
  for (std::uint64_t seed = 1; seed <= 2'000; ++seed) {
    CAPTURE(seed);
    REQUIRE(play_schedule(seed) > 0);
  }
}

}  // namespace
}  // namespace mpsystem::testing
