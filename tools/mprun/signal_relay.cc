#include "tools/mprun/signal_relay.h"

namespace mpsystem::mprun {
namespace {

constexpr Duration time_for_sender = 250ms;
constexpr Duration memory_span = 2s;

}  // namespace

SignalRelay::SignalRelay(EventLoop& loop) : loop_(loop), timer_(loop, [this] { deliver(); }) {}

void SignalRelay::witness(int signal) { witnessed_[signal] = loop_.now(); }

void SignalRelay::pass_on(int signal, Delivery delivery) {
  requests_.push_back({signal, loop_.now() + time_for_sender, std::move(delivery)});
  timer_.start(time_for_sender);
}

void SignalRelay::deliver() {
  while (!requests_.empty() && requests_.front().due <= loop_.now()) {
    const Request request = std::move(requests_.front());
    requests_.pop_front();
    const auto seen = witnessed_.extract(request.signal);
    request.delivery(seen && request.due - seen.mapped() < memory_span);
  }
  if (!requests_.empty()) timer_.start(requests_.front().due - loop_.now());
}

}  // namespace mpsystem::mprun
