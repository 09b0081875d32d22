#include "tests/simulation/scheduler.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

namespace mpsystem::testing {
namespace {

constexpr Duration step_length{40};
constexpr std::array<std::uint64_t, 3> longest_delays_in_ns{2'000, 200'000, 20'000'000};
constexpr std::array turn_lengths{8U, 64U, 2'000U};
constexpr int slowness = 100;
constexpr std::uint64_t hang_steps_per_pe = 200'000;

}  // namespace

Scheduler::Scheduler(std::uint64_t seed, Pe pe_count)
    : random_(seed),
      pe_count_(pe_count),
      longest_delay_(longest_delays_in_ns.at(random_.below(longest_delays_in_ns.size()))),
      steps_per_turn_(turn_lengths.at(random_.below(turn_lengths.size()))),
      slow_pe_(1 + random_.below(2 * pe_count)) {}

void Scheduler::run(const std::function<void(Pe)>& body) {
  for (Pe pe = main_pe; pe <= pe_count_; ++pe) {
    runners_.emplace_back([&body, pe] { body(pe); });
    resume_soon(pe);
  }
  while (finished_ < pe_count_) {
    // A real PE never naps for long, so parking one must not be what stops the job.
    if (agenda_.empty()) {
      for (Pe pe = main_pe; pe <= pe_count_; ++pe) notify(pe);
    }
    keep_next_appointment();
    if (!failure_.empty()) throw std::runtime_error(failure_);
  }
}

void Scheduler::keep_next_appointment() {
  const Appointment next = agenda_.top();
  agenda_.pop();
  now_ = std::max(now_, next.time);
  next.action();
}

Duration Scheduler::any_delay(Pe pe) {
  return Duration(random_.up_to(longest_delay_)) * (pe == slow_pe_ ? slowness : 1);
}

void Scheduler::at(Duration time, std::function<void()> action) {
  backstage([&] { agenda_.push({time, appointments_++, std::move(action)}); });
}

void Scheduler::resume_soon(Pe pe) {
  at(now_ + any_delay(pe), [this, pe] {
    Fiber& fiber = runners_[pe - 1].fiber;
    running_ = pe;
    fiber.resume();
    running_ = 0;
    if (fiber.finished()) ++finished_;
  });
}

void Scheduler::notify(Pe pe) {
  Runner& runner = runners_[pe - 1];
  runner.busy = true;
  if (std::exchange(runner.parked, false)) resume_soon(pe);
}

void Scheduler::step() {
  now_ += step_length;
  if (++steps_without_headway_ > hang_steps_per_pe * pe_count_) fail("the job hangs");
  if (!random_.one_in(steps_per_turn_)) return;
  resume_soon(running_);
  runners_[running_ - 1].fiber.suspend();
}

void Scheduler::nap() {
  step();
  Runner& runner = runners_[running_ - 1];
  runner.parked = !std::exchange(runner.busy, false);
  if (!runner.parked) resume_soon(running_);
  runner.fiber.suspend();
}

void Scheduler::note_headway() {
  steps_without_headway_ = 0;
  runners_[running_ - 1].busy = true;
}

// The fibers are abandoned, not unwound: a PE's destructor would try to quit.
void Scheduler::fail(const std::string& cause) {
  failure_ = "PE " + std::to_string(running_) + ": " + cause;
  runners_[running_ - 1].fiber.suspend();
  std::abort();
}

}  // namespace mpsystem::testing
