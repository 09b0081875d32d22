// The choices that go by the clock, on a clock of the test's own.
#include <doctest/doctest.h>

#include "mpsystem/transports/cadence.h"
#include "mpsystem/transports/shm/copy_chooser.h"

namespace mpsystem::testing {
namespace {

using namespace std::chrono_literals;

// How many of the polls in the next `time`, one every 100 ns, ask the network.
int asks(Cadence& cadence, Duration& now, const PollRequest& request, Duration time = 1ms) {
  int count = 0;
  for (const Duration end = now + time; now < end; now += 100ns) {
    count += cadence.is_due(now, request) ? 1 : 0;
  }
  return count;
}

TEST_CASE(
    "a network is asked at every poll while it is in use, and by the clock once it is quiet") {
  Cadence cadence;
  Duration now = 1s;
  CHECK(asks(cadence, now, {}) == 20);
  cadence.note_activity(now);
  CHECK(asks(cadence, now, {}, 50us) == 500);
  asks(cadence, now, {});
  CHECK(asks(cadence, now, {}) == 20);
  CHECK(asks(cadence, now, {.turn = {}, .thorough = true}) == 10'000);
  CHECK(asks(cadence, now, {.turn = {}, .may_spin = true}) == 10'000);
  CHECK(cadence.is_due(now - 1ms, {}));
}

TEST_CASE("messages from neighbours soon outweigh one from the network") {
  Cadence cadence;
  Duration now = 1s;
  cadence.note_activity(now);
  CHECK(asks(cadence, now, {.turn = {}, .may_skip_poll = true}, 40us) == 1);
}

TEST_CASE("the faster way to copy is found, and found again when that changes") {
  using shm::CopyChooser;
  constexpr std::size_t size = 64 << 10;
  CopyChooser::Choice choice = 0;
  CopyChooser chooser(choice);
  // Every tenth copy is interrupted.
  const auto direct_copies = [&](Duration direct, Duration pooled) {
    int count = 0;
    for (int message = 0; message < 10'000; ++message) {
      const bool is_direct = CopyChooser::wants_direct(choice, size);
      chooser.note(size, is_direct, message % 10 == 0 ? 1ms : is_direct ? direct : pooled);
      count += is_direct ? 1 : 0;
    }
    return count;
  };
  CHECK(direct_copies(9us, 3us) < 200);
  CHECK(CopyChooser::wants_direct(choice, 4 * size));
  direct_copies(9us, 17us);
  CHECK(direct_copies(9us, 17us) > 9'800);
  CHECK_FALSE(CopyChooser::wants_direct(choice, size - 1));
  CHECK(CopyChooser::wants_direct(choice, max_message_size));
}

}  // namespace
}  // namespace mpsystem::testing
