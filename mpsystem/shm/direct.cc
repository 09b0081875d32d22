#include "mpsystem/shm/direct.h"

namespace mpsystem::shm {
namespace {

using Phase = DirectState::Phase;

constexpr unsigned longest_backoff = 63;

std::size_t readers_share(std::size_t size) { return size / 2 / cache_line * cache_line; }

}  // namespace

// Intel's server cores pass cache lines to each other more slowly than the kernel copies. AMD's are
// faster, until the message outgrows their cache.
std::size_t default_direct_size() {
#if defined(__x86_64__)
  if (__builtin_cpu_is("intel")) return std::size_t{64} << 10;
#endif
  return std::size_t{16} << 20;
}

DirectWriter::DirectWriter(const Local& local, std::size_t to, std::size_t least_size)
    : pacing_(local.context.pacing),
      control_(local.segment.bodies(local.slot, to)),
      receiver_(local.segment.mailbox(to)),
      memory_(receiver_.identity),
      least_size_(least_size) {}

bool DirectWriter::worth_offering() {
  if (to_pass_over_ == 0) return pacing_.crowd.has_cores_for_all() && memory_.reachable();
  --to_pass_over_;
  return false;
}

bool DirectWriter::send(Outlet& outlet, Opcode opcode, Bytes payload, Patience& patience) {
  const DirectOffer offer{static_cast<std::uint32_t>(payload.size()), ++serial_,
                          reinterpret_cast<std::uintptr_t>(payload.data())};
  control_.direct.store({serial_, Phase::offered}, std::memory_order_relaxed);  // put publishes it
  outlet.put(RecordKind::offer, opcode, std::as_bytes(std::span(&offer, 1)));

  // A receiver that is still taking earlier bodies is worth waiting for.
  const auto may_be_reading = [&] { return !receiver_.sending.load(); };
  for (bool moving = true; moving && phase() == Phase::offered;) {
    const std::uint64_t taken = control_.taken.bytes();
    moving =
        patience.await([&] { return phase() != Phase::offered || control_.taken.bytes() != taken; },
                       may_be_reading);
  }

  if (phase() == Phase::accepted) {
    const std::size_t share = readers_share(payload.size());
    const Duration began = clock_now();
    if (memory_.write(payload.subspan(share),
                      control_.target.load(std::memory_order_relaxed) + share,
                      control_.guard.load(std::memory_order_relaxed))) {
      receiver_.bell.ring();
      patience.extend(clock_now() - began);  // the other half may have as many page faults
      patience.await([&] { return phase() != Phase::accepted; }, may_be_reading);
    }
  }

  const bool delivered = conclude();
  to_pass_over_ = backoff_ = delivered ? 0 : std::min(2 * backoff_ + 1, longest_backoff);
  return delivered;
}

bool DirectWriter::conclude() {
  DirectState state = control_.direct.load();
  while (state.phase == Phase::offered || state.phase == Phase::accepted) {
    if (control_.direct.compare_exchange_strong(state, {serial_, Phase::withdrawn})) {
      receiver_.bell.ring();
      return false;
    }
  }
  return state.phase == Phase::complete;
}

DirectReader::DirectReader(const Local& local, std::size_t from)
    : local_(local),
      control_(local.segment.bodies(from, local.slot)),
      sender_(local.segment.mailbox(from)),
      memory_(sender_.identity) {}

// Fails if the sender has withdrawn, whether or not it has made another offer since.
bool DirectReader::step(const DirectOffer& offer, Phase from, Phase to) {
  DirectState expected{offer.serial, from};
  if (!control_.direct.compare_exchange_strong(expected, {offer.serial, to})) return false;
  sender_.bell.ring();
  return true;
}

bool DirectReader::consider(const DirectOffer& offer, std::size_t capacity) {
  if (control_.direct.load() != DirectState{offer.serial, Phase::offered}) return false;
  if (offer.message_size <= capacity && memory_.reachable()) return true;
  step(offer, Phase::offered, Phase::withdrawn);
  return false;
}

bool DirectReader::receive(const DirectOffer& offer, std::byte* into) {
  // The sender has made this offer since its last write, so the guard may open again.
  const std::uint64_t guard = guard_.admit();
  control_.target.store(reinterpret_cast<std::uintptr_t>(into), std::memory_order_relaxed);
  control_.guard.store(guard, std::memory_order_relaxed);
  if (!step(offer, Phase::offered, guard != 0 ? Phase::accepted : Phase::withdrawn) || guard == 0) {
    return false;
  }
  const bool read = memory_.read({into, readers_share(offer.message_size)}, offer.source);
  await_write(offer);
  const bool whole = read && guard_.write_done();
  return step(offer, Phase::accepted, whole ? Phase::complete : Phase::withdrawn) && whole;
}

// The sender withdraws only when it is not writing and never will.
void DirectReader::await_write(const DirectOffer& offer) {
  const auto over = [&] {
    return guard_.write_done() ||
           control_.direct.load() != DirectState{offer.serial, Phase::accepted};
  };
  Patience patience(local_.context.pacing, offer.message_size);
  if (patience.await(over, [&] { return !local_.mailbox().has_urgent_news(); })) return;
  guard_.shut();
  // No signal stops a write that has begun, but one may keep its sender from ringing afterwards.
  while (guard_.write_begun() && !over()) {
    for (Waiter waiter(local_.context.pacing, {}, std::chrono::milliseconds(1));
         !over() && waiter.pause();) {
    }
  }
}

}  // namespace mpsystem::shm
