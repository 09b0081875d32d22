#pragma once

#include <ctime>

namespace mpsystem::testing {

// Interrupts the thread that made it with SIGALRM, 1,000 times a second, as the timer of a language
// runtime does. System calls are not restarted.
class Ticker {
 public:
  Ticker();
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker();

  // Signals handled so far by the whole process.
  static unsigned ticks();

 private:
  timer_t timer_{};
};

}  // namespace mpsystem::testing
