// What one launch of stress_pe does. The driver and every PE derive it from the same arguments.
#pragma once

#include "tests/harness/courier.h"
#include "tests/harness/random.h"
#include "tests/stress/scenario.h"

namespace mpsystem::testing {

struct LaunchPlan {
  LaunchPlan(std::uint64_t seed, Pe pe_count, std::size_t job_count) {
    Random random = Random(seed).split(1);
    ticking = random.one_in(3);
    if (random.one_in(8)) victim = 1 + random.below(pe_count);
    time_to_kill = std::chrono::microseconds(random.up_to(10'000));
    for (std::size_t index = 0; index < job_count; ++index) {
      // Most are small, so that many can be run.
      const std::size_t size_limit = random.one_in(16) ? Courier::largest : 64 * kibibyte;
      jobs.push_back({make_scenario(random.next(), pe_count, size_limit), random.one_in(4)});
    }
  }

  struct OneJob {
    Scenario scenario;
    bool concurrent = false;  // a second thread calls all the while
  };

  std::vector<OneJob> jobs;
  bool ticking = false;  // a timer signal at 1 kHz
  Pe victim = 0;         // is killed during the last job
  Duration time_to_kill{};
};

}  // namespace mpsystem::testing
