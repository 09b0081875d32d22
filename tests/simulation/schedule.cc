#include "tests/simulation/schedule.h"

#include <set>
#include <stdexcept>
#include <string>

#include "tests/harness/courier.h"
#include "tests/simulation/simulation.h"
#include "tests/stress/scenario.h"

namespace mpsystem::testing {
namespace {

std::uint64_t play_and_judge(const Simulation& simulation, const Scenario& scenario) {
  std::set<int> statuses;
  std::uint64_t sent = 0;
  std::uint64_t taken = 0;
  simulation.run([&](MPSystem& pe, const std::function<void()>& pause) {
    statuses.insert(play(scenario, pe, pause));
    const Counters counters = pe.counters();
    sent += counters.frames_sent;
    taken += counters.frames_received + counters.frames_drained;
  });
  if (statuses.size() != 1) throw std::runtime_error("the PEs disagree on the status");
  if (!scenario.allows(*statuses.begin())) throw std::runtime_error("the status is wrong");
  if (sent != taken) throw std::runtime_error("frames sent differ from frames taken");
  return sent;
}

}  // namespace

// Small jobs find races soonest. A few large ones show that nothing depends on the size.
Pe pe_count_for(std::uint64_t seed) {
  if (seed % 2'000 == 0) return 1'024;
  Random random = Random(seed).split(1);
  if (random.one_in(500)) return 2 + random.below(1'023U);
  return 2 + random.below(random.one_in(20) ? 63U : 5U);
}

std::uint64_t play_schedule(std::uint64_t seed) {
  const Simulation simulation{.seed = Random(seed).split(2).next(), .pe_count = pe_count_for(seed)};
  const Scenario scenario = make_scenario(seed, simulation.pe_count, 12 * kibibyte);
  try {
    return play_and_judge(simulation, scenario);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        std::string(error.what()) + "\n" + std::to_string(simulation.pe_count) + " PEs, " +
        scenario.describe() +
        "\nreplay: bazel run //tests/simulation:schedules -- --runs 1 --seed " +
        std::to_string(seed));
  }
}

}  // namespace mpsystem::testing
