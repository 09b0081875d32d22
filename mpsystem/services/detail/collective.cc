#include "mpsystem/services/detail/collective.h"

#include <cstring>

#include "mpsystem/base/block.h"
#include "mpsystem/services/detail/scramble.h"

namespace mpsystem::detail {
namespace {

using Action = Plan::Step::Action;

Opcode opcode_of(CollectiveKind kind) {
  using enum CollectiveKind;
  switch (kind) {
    case barrier:
    case measure_links:
      return opcodes::barrier;
    case broadcast:
      return opcodes::broadcast;
    case reduce:
      return opcodes::reduce;
    case all_reduce:
      return opcodes::all_reduce;
    case quiesce:
      return opcodes::quiesce;

    case all_to_all:
    case uneven_all_to_all:
      return opcodes::all_to_all;
    default:
      return opcodes::gather;
  }
}

}  // namespace

void Collective::prepare(GroupRecord& group, std::uint64_t number, Signature signature,
                         const Reduction& reduction) {
  group_ = &group;
  call_ = {group.id, number, signature};
  opcode_ = opcode_of(signature.kind());
  reduction_ = reduction;
}

bool Collective::proceed() {
  for (;; ++next_) {
    if (queued_for_ != 0 && !exchange_.has_left_queue(queued_for_, queued_)) return false;
    queued_for_ = 0;
    if (next_ == plan_.steps().size()) return true;
    const auto& [action, peer, from, into, size] = step();
    if (action == Action::send || (action == Action::send_unless_fetched && !was_fetched_)) {
      send(peer, opcode_, {from, size});
    } else if (action == Action::copy) {
      std::memmove(into, from, size);
    } else if (action == Action::expose) {
      expose(peer, {from, size});
    } else if (action != Action::send_unless_fetched &&
               (action != Action::receive_unless_fetched || !has_fetched_)) {
      return false;
    }
  }
}

// The call comes last, so that the data is aligned for the caller's operation.
void Collective::send(Pe to, Opcode opcode, Bytes data) {
  exchange_.send_built(to, opcode, data.size() + sizeof call_, [&](std::byte* message) {
    copy_bytes(message, data);
    store(message + data.size(), call_);
  });
  const auto [entered, left] = exchange_.queued_for(to);
  queued_ = entered;
  queued_for_ = left < entered ? to : 0;
}

void Collective::expose(Pe to, Bytes data) {
  mark_ = scramble(call_.group + call_.number) | 1U;
  const Exposure exposure{reinterpret_cast<std::uintptr_t>(data.data()), data.size(),
                          reinterpret_cast<std::uintptr_t>(&mark_), mark_};
  send(to, opcodes::exposure, std::as_bytes(std::span(&exposure, 1)));
}

bool Collective::accept(const Arrival& message) {
  const auto& [action, peer, ours, into, size] = step();
  const Bytes data = message.payload.first(message.payload.size() - sizeof call_);
  const bool is_about_fetch = action == Action::fetch || action == Action::hear_of_fetch;
  if (is_about_fetch != (message.envelope.opcode == opcodes::exposure)) return false;
  if (is_about_fetch ? !accept_about_fetch(data) : data.size() != size) return false;
  if (action == Action::combine_after) {
    reduction_.combine(reduction_.operation.get(), ours, data.data(), {into, size});
  } else if (action == Action::combine_before) {
    reduction_.combine(reduction_.operation.get(), data.data(), ours, {into, size});
  } else if (!is_about_fetch) {
    copy_bytes(into, data);
  }
  ++next_;
  has_received_ = true;
  return true;
}

bool Collective::accept_about_fetch(Bytes data) {
  const Plan::Step& now = step();
  if (now.action == Action::hear_of_fetch) {
    was_fetched_ = data.size() == sizeof(bool) && data.front() != std::byte{};
    return data.size() == sizeof(bool);
  }
  if (data.size() != sizeof(Exposure) || load<Exposure>(data.data()).size != now.size) return false;
  has_fetched_ = exchange_.engine().fetch(now.peer, load<Exposure>(data.data()), now.into);
  send(now.peer, opcodes::exposure, std::as_bytes(std::span(&has_fetched_, 1)));
  return true;
}

}  // namespace mpsystem::detail
