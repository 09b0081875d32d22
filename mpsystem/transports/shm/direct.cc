#include "mpsystem/transports/shm/direct.h"

#include "mpsystem/wait/news.h"

namespace mpsystem::shm {
namespace {

using Phase = DirectState::Phase;

constexpr unsigned longest_backoff = 63;

std::size_t readers_share(std::size_t size) { return size / 2 / cache_line * cache_line; }

}  // namespace

DirectWriter::DirectWriter(const OwnEnd& own, std::size_t to, std::optional<std::size_t> least_size)
    : pacing_(own.pacing),
      control_(own.segment.bodies(own.slot, to)),
      receiver_(own.segment.control_block(to)),
      memory_(receiver_.identity),
      least_size_(least_size) {}

bool DirectWriter::worth_requesting() {
  if (to_pass_over_ == 0) return pacing_.load.has_cores_for_all() && memory_.reachable();
  --to_pass_over_;
  return false;
}

bool DirectWriter::send(Producer& producer, Opcode opcode, Bytes payload, WaitBudget& budget) {
  const DirectRequest request{static_cast<std::uint32_t>(payload.size()), ++serial_,
                              reinterpret_cast<std::uintptr_t>(payload.data())};
  control_.direct.store({serial_, Phase::requested},
                        std::memory_order_relaxed);  // put publishes it
  producer.put(RecordKind::request, opcode, std::as_bytes(std::span(&request, 1)));

  // A receiver that is still taking earlier bodies is worth waiting for.
  const auto may_be_reading = [&] { return !receiver_.sending.load(); };
  for (bool moving = true; moving && phase() == Phase::requested;) {
    const std::uint64_t taken = control_.taken.bytes();
    moving =
        budget.await([&] { return phase() != Phase::requested || control_.taken.bytes() != taken; },
                     may_be_reading);
  }

  if (phase() == Phase::accepted) {
    const std::size_t share = readers_share(payload.size());
    const Duration began = clock_now();
    if (memory_.write(payload.subspan(share),
                      control_.target.load(std::memory_order_relaxed) + share,
                      control_.guard.load(std::memory_order_relaxed))) {
      receiver_.event_count.notify();
      budget.extend(clock_now() - began);  // the other half may have as many page faults
      budget.await([&] { return phase() != Phase::accepted; }, may_be_reading);
    }
  }

  const bool delivered = conclude();
  to_pass_over_ = backoff_ = delivered ? 0 : std::min(2 * backoff_ + 1, longest_backoff);
  return delivered;
}

bool DirectWriter::conclude() {
  DirectState state = control_.direct.load();
  while (state.phase == Phase::requested || state.phase == Phase::accepted) {
    if (control_.direct.compare_exchange_strong(state, {serial_, Phase::withdrawn})) {
      receiver_.event_count.notify();
      return false;
    }
  }
  return state.phase == Phase::complete;
}

DirectReader::DirectReader(const OwnEnd& own, std::size_t from_slot, Pe from)
    : own_(own),
      control_(own.segment.bodies(from_slot, own.slot)),
      from_(from),
      sender_(own.segment.control_block(from_slot)),
      memory_(sender_.identity) {}

// Fails if the sender has withdrawn, whether or not it has made another request since.
bool DirectReader::step(const DirectRequest& request, Phase from, Phase to) {
  DirectState expected{request.serial, from};
  if (!control_.direct.compare_exchange_strong(expected, {request.serial, to})) return false;
  sender_.event_count.notify();
  return true;
}

bool DirectReader::consider(const DirectRequest& request, std::size_t capacity) {
  if (control_.direct.load() != DirectState{request.serial, Phase::requested}) return false;
  if (request.message_size <= capacity && memory_.reachable()) return true;
  step(request, Phase::requested, Phase::withdrawn);
  return false;
}

bool DirectReader::receive(const DirectRequest& request, std::byte* into) {
  // The sender has made this request since its last write, so the guard may open again.
  const std::uint64_t guard = guard_.admit();
  control_.target.store(reinterpret_cast<std::uintptr_t>(into), std::memory_order_relaxed);
  control_.guard.store(guard, std::memory_order_relaxed);
  if (!step(request, Phase::requested, guard != 0 ? Phase::accepted : Phase::withdrawn) ||
      guard == 0) {
    return false;
  }
  const bool read = memory_.read({into, readers_share(request.message_size)}, request.source);
  await_write(request);
  const bool whole = read && guard_.write_done();
  return step(request, Phase::accepted, whole ? Phase::complete : Phase::withdrawn) && whole;
}

// The sender withdraws only when it is not writing and never will.
void DirectReader::await_write(const DirectRequest& request) {
  const auto over = [&] {
    const News* const news = own_.pacing.news;
    return guard_.write_done() || (news != nullptr && news->has_died(from_)) ||
           control_.direct.load() != DirectState{request.serial, Phase::accepted};
  };
  WaitBudget budget(own_.pacing, request.message_size);
  if (budget.await(over, [&] { return !own_.control_block().has_system_news(); })) return;
  guard_.shut();
  // No signal stops a write that has begun, but one may keep its sender from notifying afterwards.
  while (guard_.write_begun() && !over()) {
    for (Waiter waiter(own_.pacing, {}, std::chrono::milliseconds(1)); !over() && waiter.pause();) {
    }
  }
}

}  // namespace mpsystem::shm
