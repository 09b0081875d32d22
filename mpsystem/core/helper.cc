#include "mpsystem/core/helper.h"

#include <system_error>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/error.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem {
namespace {

// The caller does the work better, so it gets some time to come back. That grows while it keeps
// calling, as each look takes a core from it.
constexpr Duration shortest_grace = std::chrono::milliseconds(1);
constexpr Duration longest_grace = std::chrono::milliseconds(6);

// For the relay, beside EventCount::notified.
constexpr std::uint32_t summoned = 2;
constexpr std::uint32_t newly_watching = 4;
constexpr std::uint32_t dismissed = 8;

}  // namespace

void Helper::start() {
  if (thread_.joinable()) return;
  const os::SignalBlock inherited;
  thread_ = std::thread(&Helper::run, this);
}

void Helper::summon() noexcept {
  if (stopped_) return;
  try {
    start();
    context_.pacing.event_count->relay().raise(summoned);
  } catch (const std::exception& failure) {
    // It is not asked for again, as nothing parks.
    (Diagnostic(self_) << "warning: no helper thread (" << failure.what()
                       << "); sends advance only during calls")
        .print();
  }
}

void Helper::stop() noexcept {
  stopped_ = true;
  if (!thread_.joinable()) return;
  context_.pacing.event_count->relay().raise(dismissed);
  thread_.join();
  if (descriptor_) descriptor_->make_readable();
}

int Helper::descriptor() {
  try {
    start();
  } catch (const std::system_error& failure) {
    throw Error(self_, std::string("the descriptor needs a thread: ") + failure.what());
  }
  if (!descriptor_) descriptor_.emplace(self_);
  return descriptor_->get();
}

void Helper::watch() {
  descriptor_->drain();
  if (context_.pacing.event_count->watch() && context_.pacing.must_poll) {
    context_.handover.note_work();
    context_.pacing.event_count->relay().raise(newly_watching);
  }
}

// For the descriptor's sake.
bool Helper::polling() const {
  return context_.pacing.must_poll && context_.pacing.event_count->watched();
}

void Helper::run() {
  EventFlags& relay = context_.pacing.event_count->relay();
  try {
    for (Duration nap = grace_ = shortest_grace;;) {
      const Duration began = clock_now();
      const std::uint32_t reasons = relay.await(nap);
      if ((reasons & dismissed) != 0) return;
      if ((reasons & EventCount::notified) != 0) descriptor_->make_readable();
      if ((reasons & newly_watching) != 0) idle_since_ = clock_now();

      if ((reasons & (summoned | newly_watching)) != 0) {
        // Never at once: finding the caller in its next call, it would park and be summoned again.
        nap = polling() ? nap_after(clock_now() - idle_since_) : grace_;
      } else if (reasons == 0) {
        nap = attend();
      } else if (nap != forever) {
        nap = std::max(nap - (clock_now() - began), Duration::zero());
      }
    }
  } catch (const std::exception& failure) {
    // There is no call to throw from, and the PE's state may be half changed.
    (Diagnostic() << failure.what()).print();
    abort_job(Diagnostic(self_) << "aborting the job: its helper thread failed");
  }
}

// Returns how long to sleep.
Duration Helper::attend() {
  Handover& handover = context_.handover;
  using enum Handover::Caller;
  const Handover::Caller caller = handover.observe();
  const bool active = caller == left || caller == inside;
  grace_ = active ? std::min(2 * grace_, longest_grace) : shortest_grace;
  if (caller < inside && handover.has_work() && handover.claim()) {
    take_turn();
    handover.release();
  }
  if (caller != inside && handover.park()) return forever;
  return active && !polling() ? grace_ : nap_after(clock_now() - idle_since_);
}

void Helper::take_turn() {
  bool& progressed = context_.pacing.progressed;
  const bool callers = progressed;
  do {
    progressed = false;
    const bool unfinished = traffic_.advance_unattended();
    if (polling() && traffic_.has_event()) context_.pacing.event_count->notify();
    context_.handover.note_work(unfinished || polling() || !traffic_.flushed());
    if (progressed) idle_since_ = clock_now();
  } while (progressed && !context_.handover.caller_waits());
  progressed = callers;
}

}  // namespace mpsystem
