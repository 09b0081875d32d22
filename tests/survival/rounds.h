// A program that goes on whatever becomes of its workers.
#pragma once

#include <functional>

#include "mpsystem/services/dispatcher.h"
#include "tests/survival/postman.h"

namespace mpsystem::testing {

struct Rounds {
  std::uint64_t seed = 0;
  std::size_t longest = 0;  // message
  // Called before each message that this PE begins, and then with true before it quits.
  std::function<void(bool quits)> step;
  std::function<Event()> wait;

  // For a job that has been started with Postman::options. In each round, the PEs that the main PE
  // knows to be up trade messages until they detect termination, and then check by collectives that
  // none was lost. A round that loses a member does not count. Returns what quit does.
  int play(Dispatcher& job) const;
};

}  // namespace mpsystem::testing
