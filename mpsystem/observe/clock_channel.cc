#include "mpsystem/observe/clock_channel.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace mpsystem::observe {

bool ClockChannel::await_ping() {
  in_use_ = true;
  bool woken = false;
  std::optional<Envelope> next;
  while (!(next = backend_.probe())) woken |= backend_.wait(forever) == Event::woken;
  if (woken) backend_.wake();  // it was meant for the runtime's next wait
  return is_clock_message(*next) && take_probed() == clock_ping;
}

std::optional<Envelope> ClockChannel::probe() {
  while (!overtaker_) {
    const std::optional<Envelope> next = backend_.probe();
    if (!next || !is_clock_message(*next)) return next;
    take_probed();
  }
  return overtaker_;
}

Envelope ClockChannel::recv(Buffer into) {
  if (overtaker_) return *std::exchange(overtaker_, std::nullopt);
  for (;;) {
    const Envelope message = backend_.recv(into);
    if (!is_clock_message(message)) return message;
  }
}

Event ClockChannel::wait(Duration limit) {
  if (overtaker_) {
    const Event event = backend_.wait(Duration::zero());  // a wake or room comes first
    return event == Event::timeout ? Event::message : event;
  }
  const auto begin = std::chrono::steady_clock::now();
  for (Duration left = limit;;) {
    const Event event = backend_.wait(left);
    if (event != Event::message || probe()) return event;
    if (limit != forever) left = limit - std::min(limit, std::chrono::steady_clock::now() - begin);
  }
}

Opcode ClockChannel::take_probed() {
  const Envelope message = backend_.recv({});
  if (!is_clock_message(message)) overtaker_ = message;
  return message.opcode;
}

}  // namespace mpsystem::observe
