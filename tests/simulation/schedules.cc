// Usage: schedules [--runs N] [--seed S]
// Plays one simulated schedule for each seed from S up. Standard error names each as it begins, so
// that even a crash can be replayed, and has the messages of the PEs that fail on purpose.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "tests/simulation/schedule.h"
#include "tests/stress/campaign.h"

namespace mpsystem::testing {
namespace {

int play_schedules(const Campaign& campaign) {
  std::uint64_t frames = 0;
  for (std::uint64_t index = 0; index < campaign.runs; ++index) {
    const std::uint64_t seed = campaign.first_seed + index;
    static_cast<void>(std::fprintf(stderr, "seed %" PRIu64 ": %u PEs\n", seed, pe_count_for(seed)));
    frames += play_schedule(seed);
  }
  std::printf("%" PRIu64 " schedules from seed %" PRIu64 " passed, with %" PRIu64 " frames\n",
              campaign.runs, campaign.first_seed, frames);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  return mpsystem::testing::run_campaign(argc, argv, mpsystem::testing::play_schedules);
}
