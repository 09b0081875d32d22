#include "mpsystem/services/detail/outbox.h"

namespace mpsystem::detail {

Outbox::Ticket Outbox::post(Pe to, Opcode opcode, Bytes payload) {
  Line& line = lines_[to];
  if (line.refused.empty() && backend_.try_send(to, opcode, payload)) {
    ++line.left;
  } else {
    if (line.refused.empty()) blocked_.push_back(to);
    line.refused.push(to, opcode, payload);
  }
  return ++line.posted;
}

bool Outbox::advance() {
  bool any_left = false;
  for (const Pe to : blocked_) {
    Line& line = lines_.at(to);
    while (!line.refused.empty() &&
           backend_.try_send(to, line.refused.front().opcode, line.refused.front_payload())) {
      line.refused.pop();
      ++line.left;
      any_left = true;
    }
  }
  if (any_left) std::erase_if(blocked_, [this](Pe to) { return lines_.at(to).refused.empty(); });
  return any_left;
}

bool Outbox::has_left(Pe to, Ticket ticket) const { return lines_.at(to).left >= ticket; }

}  // namespace mpsystem::detail
