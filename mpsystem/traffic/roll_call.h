#pragma once

#include "mpsystem/traffic/outbox.h"

namespace mpsystem {

// A collective may return on the main PE before the workers have finished it, and the end of the
// job would then cut it short. So before it ends a job that has not failed, the main PE tells each
// worker how many collectives it has finished. A worker answers once it has finished as many, from
// whatever call it is in.
class RollCall {
 public:
  RollCall(const Port& port, const Links& links, Outbox& outbox)
      : port_(port), links_(links), outbox_(outbox) {}

  // After one that has not `finished`, a worker holds nobody up.
  void end_collective(bool finished) {
    finished_ += finished ? 1 : 0;
    out_of_step_ = !finished;
    if (asked_for_ != 0) answer_if_due();
  }
  // The payload of the question.
  [[nodiscard]] std::uint64_t finished() const { return finished_; }

  // Takes either of its two messages. It uses no transport, so it may be called during a look.
  void hear(const Envelope& message, std::uint64_t payload);

  // A worker that is leaving answers unasked, since its farewell may have to wait for other PEs.
  void answer();

  [[nodiscard]] bool has_answered(Pe worker) const {
    return answered_.contains(worker) || links_.has_quit(worker);
  }

 private:
  void answer_if_due();

  const Port& port_;
  const Links& links_;
  Outbox& outbox_;
  std::uint64_t finished_ = 0;
  std::uint64_t asked_for_ = 0;  // until it is answered
  bool out_of_step_ = false;
  PeSet answered_;
};

}  // namespace mpsystem
