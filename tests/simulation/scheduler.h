#pragma once

#include <deque>
#include <functional>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "tests/harness/random.h"
#include "tests/simulation/fiber.h"

namespace mpsystem::testing {

// Runs every PE on one thread, in simulated time and in an order that the seed alone decides.
class Scheduler {
 public:
  Scheduler(std::uint64_t seed, Pe pe_count);

  // Runs `body` as each PE. Throws std::runtime_error if one fails or they all stop making headway.
  void run(const std::function<void(Pe)>& body);

  // The PE whose own code is running, or 0 for the simulation's.
  [[nodiscard]] static Pe running() { return running_; }

  // Runs part of the simulation on a PE's stack, without counting it as that PE's code.
  template <typename Action>
  static void backstage(const Action& action) {
    const Pe pe = std::exchange(running_, 0);
    action();
    running_ = pe;
  }

  Random& random() { return random_; }
  [[nodiscard]] Duration now() const { return now_; }
  // Usually short, sometimes thousands of times longer, and longer still for one slow PE.
  Duration any_delay(Pe pe);
  // Actions due at the same time run in the order given.
  void at(Duration time, std::function<void()> action);
  // Something has happened that `pe` may be waiting for.
  void notify(Pe pe);

  // The running PE calls these.
  void step();  // a little time passes, and other PEs may get a turn
  void nap();
  void note_headway();
  [[noreturn]] void fail(const std::string& cause);

 private:
  struct Runner {
    explicit Runner(std::function<void()> body) : fiber(std::move(body)) {}

    Fiber fiber;
    bool parked = false;  // it runs again only when notified
    bool busy = true;     // since its last nap
  };
  struct Appointment {
    Duration time;
    std::uint64_t order;
    std::function<void()> action;

    bool operator>(const Appointment& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }
  };

  void resume_soon(Pe pe);
  void keep_next_appointment();

  static inline Pe running_ = 0;

  Random random_;
  Pe pe_count_;
  std::uint64_t longest_delay_;
  unsigned steps_per_turn_;
  Pe slow_pe_;
  std::deque<Runner> runners_;  // runners_[pe - 1]
  std::priority_queue<Appointment, std::vector<Appointment>, std::greater<>> agenda_;
  Duration now_{};
  std::uint64_t appointments_ = 0;
  std::uint64_t steps_without_headway_ = 0;
  Pe finished_ = 0;
  std::string failure_;
};

}  // namespace mpsystem::testing
