#include "mpsystem/extended.h"

#include "mpsystem/work/ledger.h"

namespace mpsystem {

work::Ledger& Extended::ledger() { return work::Ledger::of_process(); }

bool Extended::try_send(Pe to, Opcode opcode, Bytes payload) {
  return send_as(Layer::runtime, to, opcode, payload, WhenFull::refuse);
}

void Extended::send(Pe to, Opcode opcode, Bytes payload) {
  send_as(Layer::runtime, to, opcode, payload, WhenFull::wait);
}

std::optional<Envelope> Extended::probe() { return probe_as(Layer::runtime); }

Envelope Extended::recv(Buffer into) { return recv_as(Layer::runtime, into); }

std::optional<Envelope> Extended::await_as(Layer layer, Pe peer) {
  for (;; wait_as(layer, forever)) {
    if (const auto next = probe_as(layer)) return next;
    if (ending() || has_quit(peer)) return std::nullopt;
  }
}

}  // namespace mpsystem
