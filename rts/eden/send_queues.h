#pragma once

#include <atomic>
#include <map>

#include "mpsystem/core/message_queue.h"
#include "mpsystem/mpsystem.h"

namespace mpsystem::eden {

// Messages that were accepted while their receivers had no room, in order for each receiver.
class SendQueues {
 public:
  explicit SendQueues(MPSystem& system) : system_(system) {}

  [[nodiscard]] bool holds(Pe to) const { return queues_.contains(to); }

  void push(Pe to, Opcode opcode, Bytes payload);

  // Sends what there is room for. Says whether that was everything.
  bool advance();

  // These wait for room.
  void deliver(Pe to);
  void deliver_all();

 private:
  class Use;

  MPSystem& system_;
  std::map<Pe, MessageQueue> queues_;  // none is empty
  std::atomic<bool> in_use_ = false;
};

}  // namespace mpsystem::eden
