// Usage: stress_pe SEED PE_COUNT [ticking]
// One PE of a stress run. Prints "STATUS FRAMES_SENT FRAMES_TAKEN" and exits with the status.
#include <cinttypes>
#include <cstdio>
#include <optional>
#include <string>

#include "tests/harness/courier.h"
#include "tests/harness/ticker.h"
#include "tests/stress/scenario.h"

namespace mpsystem::testing {
namespace {

constexpr int broken_promise = 99;  // no scenario allows it

int run_stress_pe(const std::vector<std::string>& arguments) {
  const auto pe_count = static_cast<Pe>(std::stoul(arguments.at(1)));
  const Scenario scenario = make_scenario(std::stoull(arguments.at(0)), pe_count, Courier::largest);
  std::optional<Ticker> ticker;
  if (arguments.size() > 2) ticker.emplace();

  const auto pe = create(courier_options());
  const int status = play(scenario, *pe);
  const Counters counters = pe->counters();
  std::printf("%d %" PRIu64 " %" PRIu64 "\n", status, counters.frames_sent,
              counters.frames_received + counters.frames_drained);
  return status;
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  try {
    return mpsystem::testing::run_stress_pe({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return mpsystem::testing::broken_promise;
  }
}
