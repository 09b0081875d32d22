#include "rts/eden/send_queues.h"

#include "mpsystem/core/report.h"

namespace mpsystem::eden {

// The backend notices a signal handler that interrupts one of its calls, but not one that arrives
// in between, while a queue is half changed.
class SendQueues::Use {
 public:
  explicit Use(SendQueues& queues) : in_use_(queues.in_use_) {
    if (in_use_.load(std::memory_order_relaxed)) {
      abort_job(Line(queues.system_.this_pe()) << "aborting the job: a call interrupted another");
    }
    in_use_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() { in_use_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& in_use_;
};

void SendQueues::push(Pe to, Opcode opcode, Bytes payload) {
  const Use use(*this);
  queues_[to].push(to, opcode, payload);
}

bool SendQueues::advance() {
  const Use use(*this);
  for (auto entry = queues_.begin(); entry != queues_.end();) {
    auto& [to, queue] = *entry;
    while (!queue.empty() && system_.try_send(to, queue.front().opcode, queue.front_payload())) {
      queue.pop();
    }
    entry = queue.empty() ? queues_.erase(entry) : std::next(entry);
  }
  return queues_.empty();
}

void SendQueues::deliver(Pe to) {
  const Use use(*this);
  const auto entry = queues_.extract(to);
  if (!entry) return;
  for (MessageQueue& queue = entry.mapped(); !queue.empty(); queue.pop()) {
    system_.send(to, queue.front().opcode, queue.front_payload());
  }
}

void SendQueues::deliver_all() {
  while (!advance()) deliver(queues_.begin()->first);
}

}  // namespace mpsystem::eden
