// A seeded plan for a job that ends in the middle of its traffic. Every PE derives the same plan.
// No plan can deadlock on a backend that keeps its promises.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "mpsystem/mpsystem.h"

namespace mpsystem::testing {

// What a PE does after its last step.
enum class Exit : std::uint8_t {
  when_told,  // waits for the notice
  quit,       // with Role::error
  together,   // quit_together
  collect,    // the main PE reads up to the notice of every worker, then quits
};

struct Role {
  std::uint64_t seed = 0;
  unsigned steps = 0;
  bool syncs = true;        // or else it quits straight after start
  bool deaf = false;        // never receives data
  bool blocks = true;       // may use send and flush, not only try_send
  bool mixes_ways = false;  // as Courier::mix_ways
  std::size_t filler = 0;   // unless 0, it ends by filling a path with messages of this size
  Exit exit = Exit::when_told;
  int error = 0;
};

struct Scenario {
  std::size_t largest_message = 0;
  std::vector<Role> roles;  // roles[pe - 1]

  // Whether quit may return `status`. It has a choice when two PEs fail.
  [[nodiscard]] bool allows(int status) const;
  [[nodiscard]] std::string describe() const;
};

Scenario make_scenario(std::uint64_t seed, Pe pe_count, std::size_t size_limit);

// Sleeps for a millisecond.
void nap();

// Plays one PE's role from start to quit and returns the status. The PE needs courier_options().
// `pause` lets other PEs run. Throws Error if a message is damaged, out of order or lost.
int play(const Scenario& scenario, MPSystem& pe, const std::function<void()>& pause = nap);
// The same, for a PE that has started.
int play_started(const Scenario& scenario, MPSystem& pe, const std::function<void()>& pause = nap);

}  // namespace mpsystem::testing
