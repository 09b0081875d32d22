// Termination detection under work that spreads at random, on the simulated network.
#include "mpsystem/services/termination.h"

#include <doctest/doctest.h>

#include <array>

#include "tests/harness/courier.h"
#include "tests/simulation/simulation.h"

namespace mpsystem::testing {
namespace {

constexpr Opcode task_opcode = 1;
constexpr Opcode chatter_opcode = 2;  // as a request to steal: it gives no work
constexpr std::uint8_t phases = 3;

struct Task {
  std::uint8_t phase;
  std::uint8_t depth;
};

// What only the simulation can see: for each phase, the tasks made and not yet done, and the PEs
// that have yet to make their first.
using Unfinished = std::array<std::int64_t, phases>;

class Worker {
 public:
  Worker(Dispatcher& job, Unfinished& unfinished, std::uint64_t seed,
         const std::function<void()>& pause)
      : job_(job),
        unfinished_(unfinished),
        pause_(pause),
        random_(Random(seed).split(job.this_pe())) {}

  void run_phase(std::uint8_t phase) {
    if (random_.one_in(2)) spawn({phase, 0});
    --unfinished_.at(phase);
    for (int chatter = 5;;) {
      while (job_.probe()) serve();
      if (termination_.idle()) break;
      if (chatter-- > 0) job_.send(any_pe(), chatter_opcode, {});
      job_.wait(forever);
    }
    if (unfinished_.at(phase) != 0) throw Error(job_.this_pe(), "it fired early");
  }

 private:
  Pe any_pe() { return 1 + random_.below(job_.pe_count()); }

  void spawn(Task task) {
    ++unfinished_.at(task.phase);
    const Bytes payload = std::as_bytes(std::span(&task, 1));
    if (random_.one_in(2)) return job_.send(any_pe(), task_opcode, payload);
    Loan message = loan(job_, any_pe(), 9'000);
    std::ranges::copy(payload, message.buffer().begin());
    message.send(task_opcode, 9'000);
  }

  void serve() {
    const Borrowed message = borrow(job_);
    if (message.envelope().opcode != task_opcode) return;
    const Task task{static_cast<std::uint8_t>(message.payload()[0]),
                    static_cast<std::uint8_t>(static_cast<int>(message.payload()[1]) + 1)};
    if (random_.one_in(3)) pause_();
    for (int children = task.depth < 8 ? random_.below(3) : 0; children > 0; --children)
      spawn(task);
    --unfinished_.at(task.phase);
  }

  static constexpr std::array work_opcodes{task_opcode};

  Dispatcher& job_;
  Unfinished& unfinished_;
  const std::function<void()>& pause_;
  Random random_;
  Termination termination_{job_, work_opcodes};
};

TEST_CASE("termination is never detected early, and always detected, phase after phase") {
  for (std::uint64_t seed = 1; seed <= 600; ++seed) {
    CAPTURE(seed);
    const auto pe_count = static_cast<Pe>(seed % 100 == 0 ? 40 : 1 + seed % 7);
    Unfinished unfinished;
    unfinished.fill(pe_count);
    REQUIRE_NOTHROW(
        Simulation::with_services(seed, pe_count).run([&](MPSystem& pe, const auto& pause) {
          pe.start();
          pe.sync();
          Worker worker(static_cast<Dispatcher&>(pe), unfinished, seed, pause);
          for (std::uint8_t phase = 0; phase < phases; ++phase) worker.run_phase(phase);
          if (pe.quit_together() != 0) throw Error(pe.this_pe(), "the job failed");
        }));
  }
}

TEST_CASE("termination detection is interrupted when a PE quits without it") {
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    CAPTURE(seed);
    Pe interrupted = 0;
    REQUIRE_NOTHROW(Simulation::with_services(seed, 5).run([&](MPSystem& pe, const auto& pause) {
      pe.start();
      pe.sync();
      try {
        Termination termination(static_cast<Dispatcher&>(pe));
        while (pe.this_pe() != 1 + seed % 5 && !termination.idle()) {
          if (pe.wait(forever) == Event::message) std::ignore = borrow(pe);
        }
      } catch (const Interrupted&) {
        // It stays in the job, so the others cannot learn from its leaving.
        for (++interrupted; interrupted < 4; pause()) pe.wait(Duration::zero());
      }
      pe.quit_together();
    }));
    CHECK(interrupted == 4);
  }
}

}  // namespace
}  // namespace mpsystem::testing
