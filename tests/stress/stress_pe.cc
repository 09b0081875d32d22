// Usage: stress_pe SEED PE_COUNT JOB_COUNT
// One PE of a stress run. Prints "JOB STATUS FRAMES_SENT FRAMES_TAKEN" for each job, and exits with
// the last one's status.
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <optional>
#include <string>
#include <thread>

#include "mpsystem/events.h"
#include "tests/harness/ticker.h"
#include "tests/stress/launch_plan.h"

namespace mpsystem::testing {
namespace {

constexpr int broken_promise = 99;  // no scenario allows it

// Whatever takes no message from the other thread, until that quits.
void call_alongside(MPSystem& pe, const std::atomic<bool>& over) {
  for (Pe to = 1; !over; to = to % pe.pe_count() + 1) {
    try {
      static_cast<void>(try_loan(pe, to, 2000));
      static_cast<void>(pe.probe());
      pe.wait(std::chrono::microseconds(200));
      static_cast<void>(flush_for(pe, std::chrono::microseconds(200)));
    } catch (const Error& error) {
      const std::string_view cause = error.what();
      if (!cause.ends_with("after quit") && !cause.ends_with("before sync")) throw;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

int run_job(const LaunchPlan& plan, std::size_t index) {
  const LaunchPlan::OneJob& job = plan.jobs[index];
  const auto pe =
      job.concurrent ? concurrent(create(courier_options())) : create(courier_options());
  pe->start();
  std::jthread killer;
  if (index + 1 == plan.jobs.size() && pe->this_pe() == plan.victim) {
    killer = std::jthread([&] {
      std::this_thread::sleep_for(plan.time_to_kill);
      kill(getpid(), SIGKILL);
    });
  }
  std::atomic<bool> over = false;
  std::thread second;
  if (job.concurrent) second = std::thread(call_alongside, std::ref(*pe), std::cref(over));

  // Some pauses are long enough for the helper thread to take over.
  const int status = play_started(job.scenario, *pe, [count = 0]() mutable {
    std::this_thread::sleep_for(std::chrono::microseconds(++count % 8 == 1 ? 7000 : 200));
  });
  over = true;
  if (second.joinable()) second.join();
  const Counters counters = pe->counters();
  std::cout << index << ' ' << status << ' ' << counters.frames_sent << ' '
            << counters.frames_received + counters.frames_drained << '\n'
            << std::flush;
  return status;
}

int run_stress_pe(const std::vector<std::string>& arguments) {
  const LaunchPlan plan(std::stoull(arguments.at(0)), static_cast<Pe>(std::stoul(arguments.at(1))),
                        std::stoul(arguments.at(2)));
  std::optional<Ticker> ticker;
  if (plan.ticking) ticker.emplace();
  int status = 0;
  for (std::size_t index = 0; index < plan.jobs.size(); ++index) status = run_job(plan, index);
  return status;
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  try {
    return mpsystem::testing::run_stress_pe({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return mpsystem::testing::broken_promise;
  }
}
