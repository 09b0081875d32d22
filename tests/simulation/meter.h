#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "mpsystem/types.h"

namespace mpsystem::testing {

struct Cost {
  std::size_t messages = 0;
  std::size_t most_from_one = 0;
  // The longest chain of messages, each of which was sent after the one before it had arrived.
  std::size_t steps = 0;
};

// Counts what crosses the simulated network.
class Meter {
 public:
  // Returns the message's place in its chain.
  std::size_t note_send(Pe sender) {
    Account& account = accounts_[sender];
    ++cost_.messages;
    cost_.most_from_one = std::max(cost_.most_from_one, ++account.sent);
    cost_.steps = std::max(cost_.steps, account.steps + 1);
    return account.steps + 1;
  }
  void note_arrival(Pe receiver, std::size_t step) {
    accounts_[receiver].steps = std::max(accounts_[receiver].steps, step);
  }

  // With nothing in flight. It starts again from zero.
  Cost take() {
    accounts_.clear();
    return std::exchange(cost_, {});
  }

 private:
  struct Account {
    std::size_t sent = 0;
    std::size_t steps = 0;
  };

  std::map<Pe, Account> accounts_;
  Cost cost_;
};

}  // namespace mpsystem::testing
