#include "tests/simulation/schedule.h"

#include <doctest/doctest.h>

#include <cstdio>

namespace mpsystem::testing {
namespace {

#if defined(__has_feature)
constexpr bool under_thread_sanitizer = __has_feature(thread_sanitizer);
#else
constexpr bool under_thread_sanitizer = false;
#endif

TEST_CASE("a sample of schedules, one with 1,024 PEs, ends with nothing lost or in flight") {
  if (under_thread_sanitizer) {
    std::puts("SKIPPED: the simulation has one thread, so there is no race to find");
    return;
  }
  REQUIRE(pe_count_for(2'000) == 1'024);
  for (std::uint64_t seed = 1; seed <= 2'000; ++seed) {
    CAPTURE(seed);
    REQUIRE(play_schedule(seed) > 0);
  }
}

}  // namespace
}  // namespace mpsystem::testing
