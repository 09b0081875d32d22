#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "mpsystem/core/message_queue.h"
#include "mpsystem/mpsystem.h"

namespace mpsystem::detail {

// Sends without waiting: keeps what the backend refuses, in order for each PE, to offer it again.
class Outbox {
 public:
  using Ticket = std::uint64_t;

  explicit Outbox(MPSystem& backend) : backend_(backend) {}

  Ticket post(Pe to, Opcode opcode, Bytes payload);
  // Returns whether any message left.
  bool advance();

  [[nodiscard]] bool empty() const { return blocked_.empty(); }
  [[nodiscard]] bool has_left(Pe to, Ticket ticket) const;

 private:
  struct Line {
    MessageQueue refused;
    Ticket posted = 0;
    Ticket left = 0;
  };

  MPSystem& backend_;
  std::unordered_map<Pe, Line> lines_;
  std::vector<Pe> blocked_;  // those whose lines hold something
};

}  // namespace mpsystem::detail
