#include "mpsystem/transports/burst.h"

#include <doctest/doctest.h>

namespace mpsystem::net {
namespace {

using namespace std::chrono_literals;

struct LongBurst {
  LongBurst() {
    for (unsigned sent = 0; sent < Burst::short_length; ++sent) REQUIRE_FALSE(holds_after(1us));
    REQUIRE(holds_after(1us));
  }
  bool holds_after(Duration gap) { return burst.add(now += gap, epoch); }

  Burst burst;
  Duration now = 1s;
  std::uint64_t epoch = 1;
};

TEST_CASE_FIXTURE(LongBurst, "a pause ends a burst") {
  CHECK(holds_after(Burst::pause));
  CHECK_FALSE(holds_after(Burst::pause + 1ns));
}

TEST_CASE_FIXTURE(LongBurst, "a poll ends a burst") {
  ++epoch;
  CHECK_FALSE(holds_after(1us));
}

TEST_CASE_FIXTURE(LongBurst, "waiting for room does not end a burst, but leaving off does") {
  burst.keep_alive(now += 1ms, ++epoch);
  CHECK(holds_after(1us));
  burst.keep_alive(now += 1s, ++epoch);
  CHECK_FALSE(holds_after(1us));
}

}  // namespace
}  // namespace mpsystem::net
