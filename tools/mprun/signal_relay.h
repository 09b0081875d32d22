#pragma once

#include <deque>
#include "tools/mprun/event_loop.h"

namespace mpsystem::mprun {

// Keeps a PE from getting a signal twice. A scheduler may send one to every process of the job, so
// that the PE has it both directly and through mprun. The agent is the witness: what it has been
// sent, so has its PE. mprun likewise tells a signal to Slurm's step from one that it has had too.
class SignalRelay {
 public:
  using Delivery = std::function<void(bool had_it)>;

  explicit SignalRelay(EventLoop& loop);

  void witness(int signal);
  // Waits a moment, as the sender may come to this process after mprun.
  void pass_on(int signal, Delivery delivery);

 private:
  struct Request {
    int signal;
    Duration due;
    Delivery delivery;
  };

  void deliver();

  EventLoop& loop_;
  std::map<int, Duration> witnessed_;  // when
  std::deque<Request> requests_;
  Timer timer_;
};

}  // namespace mpsystem::mprun
