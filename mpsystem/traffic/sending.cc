// Traffic's sends, loans and flush.
#include "mpsystem/traffic/flush_goal.h"
#include "mpsystem/traffic/traffic.h"

namespace mpsystem {

// Returns whether `try_once` succeeded. It must fail only for lack of room.
template <typename Attempt>
bool Traffic::find_room(const Want& want, WhenFull when_full, Attempt try_once) {
  const auto attempt = [&] {
    if (!try_once()) return false;
    if (!outbox_.is_clear(want.to)) outbox_.note_passing(want);
    return true;
  };
  const auto succeeds = [&] { return outbox_.has_room(want) && attempt(); };
  // A loan that is sent answers no earlier refusal.
  if (!outbox_.is_clear(want.to) && when_full != WhenFull::queue) outbox_.forget_refusal(want);
  if (attempt()) return true;
  // A caller that only ever retries must still advance its sends and learn that the job is ending.
  if (when_full == WhenFull::queue) {
    ignoring_shortage([this] { advance(); });
  } else {
    advance();
  }
  if (succeeds()) return true;
  if (when_full != WhenFull::wait) {
    if (when_full != WhenFull::queue) outbox_.note_refusal(want);
    return false;
  }
  Outbox::Place place(outbox_, want);
  for (Waiter waiter(pacing_, {"send", want.to});; waiter.pause()) {
    take_in_arrivals();
    if (succeeds()) return true;
    place.note_failure();
  }
}

bool Traffic::was_promised_room(const Want& want, WhenFull when_full) {
  return when_full == WhenFull::refuse && outbox_.take_promise(want);
}

bool Traffic::await_room(const Want& want, WhenFull when_full) {
  return was_promised_room(want, when_full) ||
         find_room(want, when_full, [&] { return outbox_.has_room(want); });
}

bool Traffic::send(Layer layer, const Outgoing& message, WhenFull when_full) {
  if (message.chunk != nullptr && outbox_.is_clear(message.to) &&
      outbox_.route(message.to)
          .send_chunk(message.to, message.opcode, *message.chunk, message.payload.size(),
                      when_full == WhenFull::queue)) {
    return true;
  }
  Want want = want_of(layer, message.to, message.lane, message.payload.size());
  if (pacing_.turn != nullptr && message.chunk == nullptr && want.size > longest_copy_in_turn &&
      when_full != WhenFull::queue) {
    want.is_long_copy = true;
    return send_through_copy(want, message, when_full);
  }
  if (was_promised_room(want, when_full)) when_full = WhenFull::queue;
  if (find_room(want, when_full, [&] { return outbox_.submit(want, message, when_full); })) {
    return true;
  }
  if (when_full == WhenFull::queue) outbox_.queue(message);
  return when_full == WhenFull::queue;
}

// Shorter messages pass meanwhile. They cannot starve it, as it is queued if they take its room.
bool Traffic::send_through_copy(const Want& want, const Outgoing& message, WhenFull when_full) {
  if (!await_room(want, when_full)) return false;
  if (outbox_.is_stale(want)) return true;
  const Outbox::LongCopy copying(outbox_, want.to);
  Chunk copy = memory_for(want.to, want.size);
  pacing_.turn->give_up_for("send", [&] { copy_bytes(copy.data(), message.payload); });
  if (outbox_.is_stale(want)) return true;
  return send(want.layer, {want.to, want.lane, message.opcode, {copy.data(), want.size}, &copy},
              WhenFull::queue);
}

Chunk Traffic::memory_for(Pe to, std::size_t capacity) {
  Chunk chunk = links_.is_as_told(to) ? outbox_.route(to).lend(to, capacity) : Chunk();
  return chunk ? std::move(chunk) : port_.allocate(capacity);
}

Chunk Traffic::loan(Layer layer, Pe to, std::size_t capacity, WhenFull when_full) {
  const bool has_room =
      when_full == WhenFull::queue ||
      (outbox_.is_clear(to) && outbox_.route(to).has_room(to, Lane::data, capacity)) ||
      await_room(want_of(layer, to, Lane::data, capacity), when_full);
  return has_room ? memory_for(to, capacity) : Chunk();
}

bool Traffic::flush(Duration limit, std::atomic<bool>* woken) {
  if (flushed()) return true;
  advance();
  std::optional<FlushGoal> goal;
  if (pacing_.turn != nullptr && !flushed()) goal.emplace(outbox_, links_, info_.pe_count);
  const auto done = [&] { return flushed() || (goal && goal->is_reached()); };
  Waiter waiter(pacing_, {"flush"}, limit);
  do {
    if (!done()) take_in_arrivals();
    if (done() || links_.ending()) return true;
  } while (!take(woken) && waiter.pause());
  return false;
}

bool Traffic::advance_unattended() {
  if (has_news()) take_in_news();
  if (outbox_.has_queued()) outbox_.advance(true);
  bool unfinished = outbox_.has_queued();
  for (const auto& transport : transports_) unfinished |= transport->advance();
  return unfinished;
}

void Traffic::stop_sending() {
  roll_call_.close();
  outbox_.discard_queued();
  for (const auto& transport : transports_) transport->stop_sending();
}

}  // namespace mpsystem
