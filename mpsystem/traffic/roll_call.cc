#include "mpsystem/traffic/roll_call.h"

namespace mpsystem {

void RollCall::hear(const Envelope& message, std::uint64_t payload) {
  if (message.opcode == opcodes::roll_call) {
    asked_for_ = payload;
    answer_if_due();
  } else if (!answered_.contains(message.sender)) {
    answered_.insert(message.sender);
  }
}

void RollCall::answer_if_due() {
  // A worker that is in quit may have sent its last frame.
  if (!port_.discarding() && (finished_ >= asked_for_ || out_of_step_)) answer();
}

void RollCall::answer() {
  outbox_.queue({main_pe, Lane::data, opcodes::roll_answer, {}});
  asked_for_ = 0;
}

}  // namespace mpsystem
