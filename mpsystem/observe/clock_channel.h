#pragma once

#include <optional>

#include "mpsystem/mpsystem.h"

namespace mpsystem::observe {

// Data messages with no payload.
inline constexpr Opcode clock_ping = 254;
inline constexpr Opcode clock_done = 255;

// Keeps clock messages and the runtime's apart, losing and reordering none of the runtime's.
class ClockChannel {
 public:
  explicit ClockChannel(MPSystem& backend) : backend_(backend) {}

  // Waits for any message, and says whether it was a ping. One for the runtime stays.
  bool await_ping();

  // As MPSystem's, passing over clock messages.
  std::optional<Envelope> probe();
  Envelope recv(Buffer into);
  Event wait(Duration limit);

 private:
  [[nodiscard]] bool is_clock_message(const Envelope& message) const {
    return in_use_ && (message.opcode == clock_ping || message.opcode == clock_done);
  }
  Opcode take_probed();

  MPSystem& backend_;
  bool in_use_ = false;  // until then, clock messages belong to an observer further out
  // An empty system message that overtook a clock message between probe and recv.
  std::optional<Envelope> overtaker_;
};

}  // namespace mpsystem::observe
