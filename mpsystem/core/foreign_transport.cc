#include "mpsystem/core/foreign_transport.h"

#include <algorithm>

#include "mpsystem/base/causes.h"

namespace mpsystem {

ForeignTransport::ForeignTransport(MPSystem& backend, Context& context)
    : backend_(backend), info_(backend.info()), context_(context) {}

bool ForeignTransport::send(Pe to, Opcode opcode, Bytes payload, Lane lane, WhenFull when_full) {
  if (refused_[lane].contains(to)) refused_[lane].erase(to);
  if (when_full == WhenFull::wait) {
    backend_.send(to, opcode, payload);
  } else if (!backend_.try_send(to, opcode, payload)) {
    refused_[lane].insert(to);
    return false;
  }
  return true;
}

bool ForeignTransport::has_room(Pe to, Lane lane, std::size_t /*size*/) {
  if (refused_[lane].contains(to)) wait(Duration::zero());
  return !refused_[lane].contains(to);
}

// The backend has its own sync and shutdown.
void ForeignTransport::send_signal(const Signal& /*signal*/) { MPSYSTEM_ASSERT(false); }

void ForeignTransport::wait(Duration limit) {
  const Event event = backend_.wait(limit);
  if (event == Event::woken) context_.woken = true;
  if (event != Event::room) return;
  // It does not say for whom. Reporting room early does no harm.
  for (const Lane lane : all_lanes) refused_[lane].clear();
}

const Offer* ForeignTransport::poll(Look look) {
  std::optional<Envelope> next = backend_.probe();
  // One at a time, so that the backend's flow control still holds senders back.
  for (; next && is_system(next->opcode) && held_.system.empty(); next = backend_.probe()) {
    if (!hold_next(*next)) break;  // its probe may repeat the notice for ever
  }
  probed_ = next && !is_system(next->opcode) ? next : std::nullopt;
  if (const Offer* const system = first_held(Lane::system, look.turn.system)) return system;
  const Offer* const held = first_held(Lane::data, look.turn.data);
  if (!probed_ || (held != nullptr && place_in_turn(held->envelope.sender, look.turn.data) <=
                                          place_in_turn(probed_->sender, look.turn.data))) {
    return held;
  }
  return &(offer_ = {*probed_, Lane::data, this});
}

const Offer* ForeignTransport::first_held(Lane lane, Pe turn) {
  const PeerQueues& queues = held_[lane];
  if (queues.empty()) return nullptr;
  return &(offer_ = {queues.of(queues.peers().first_from(turn)).front(), lane, this});
}

bool ForeignTransport::take(Lane lane, Pe sender, std::byte* into) {
  while (!held_[lane].peers().contains(sender)) {
    MPSYSTEM_ASSERT(lane == Lane::data);
    const std::optional<Envelope> next = probed_ ? std::exchange(probed_, {}) : backend_.probe();
    if (!next) continue;
    if (next->sender != sender || is_system(next->opcode) || into == nullptr) {
      hold_next(*next);
      continue;
    }
    const Envelope message = backend_.recv({into, next->size});
    if (!is_system(message.opcode)) return true;
    hold(message, {into, message.size});  // it overtook
  }
  held_[lane].pop(sender, into);
  return true;
}

bool ForeignTransport::hold_next(const Envelope& probed) {
  with_memory(info_.this_pe, probed.size,
              [&] { scratch_.resize(std::max(probed.size, max_system_message_size)); });
  const Envelope message = backend_.recv(scratch_);
  const bool held = hold(message, Bytes(scratch_).first(message.size));
  if (scratch_.size() > max_system_message_size) scratch_ = std::vector<std::byte>();
  return held;
}

bool ForeignTransport::hold(const Envelope& message, Bytes payload) {
  const Pe sender = message.sender;
  Notice notice;
  if (payload.size() == sizeof notice) std::memcpy(&notice, payload.data(), sizeof notice);
  if (message.opcode == info_.notice_opcode && payload.size() == sizeof notice &&
      notice.opcode == message.opcode) {
    if (sender != main_pe && notice.error == 0) {
      held_.data.push(sender, opcodes::farewell, payload);
      return true;
    }
    if (ended_by_.contains(sender)) return false;
    ended_by_.insert(sender);
    if (!context_.ending) context_.ending = Ending{sender, notice.error};
  }
  held_[is_system(message.opcode) ? Lane::system : Lane::data].push(sender, message.opcode,
                                                                    payload);
  return true;
}

}  // namespace mpsystem
