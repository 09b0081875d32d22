#include "mpsystem/engine/helper.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/base/text.h"
#include "mpsystem/engine/status.h"
#include "mpsystem/launcher/protocol.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem {
namespace {

using namespace std::chrono_literals;

// The caller does the work better, so it gets some time to come back. That grows while it keeps
// calling, as each look takes a core from it.
constexpr Duration shortest_grace = 1ms;
constexpr Duration longest_grace = 6ms;
// A call reads no clock. For status lines, one call in this time wakes the thread, which does.
constexpr Duration sampling_interval = 200ms;
constexpr int attempts_to_inspect = 100;

// Its reasons to wake.
constexpr std::uint32_t summoned = 1;
constexpr std::uint32_t newly_watching = 2;
constexpr std::uint32_t called = 4;
constexpr std::uint32_t agent_spoke = 8;
constexpr std::uint32_t dismissed = 16;

}  // namespace

Helper::Helper(const Charge& charge, bool advances_sends, os::FileDescriptor agent)
    : charge_(charge),
      event_count_(*charge.pacing.event_count),
      must_poll_(charge.pacing.must_poll),
      advances_sends_(advances_sends),
      agent_(std::move(agent)) {
  charge.handover.on_unparked = [this] { summon(); };
  charge.handover.on_entry = [this] { ring(called); };
  if (advances_sends) charge.handover.expect_helper();
  if (!agent_) return;
  doorbell_ = os::FileDescriptor(os::checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  start();
}

void Helper::start() {
  if (thread_.joinable()) return;
  const os::SignalBlock inherited;
  thread_ = std::thread(&Helper::run, this);
}

void Helper::summon() noexcept {
  if (is_retired()) return;
  try {
    start();
    ring(summoned);
  } catch (const std::exception& failure) {
    // It is not asked for again, as nothing parks.
    (Diagnostic(charge_.traffic.info().this_pe)
     << "warning: no helper thread (" << failure.what() << "); sends advance only during calls")
        .print();
  }
}

void Helper::poll_for_descriptor() {
  charge_.handover.note_work();
  ring(newly_watching);
}

void Helper::note_news() noexcept { ring(summoned); }

void Helper::dismiss(int status) noexcept {
  if (!thread_.joinable()) return;
  if (agent_ && status != 0) launcher::send(agent_, launcher::verb::failed, std::to_string(status));
  ring(dismissed);
  thread_.join();
  agent_ = {};
  doorbell_ = {};
}

void Helper::ring(std::uint32_t reason) noexcept {
  if (!doorbell_) return reasons_.raise(reason);
  if (reasons_.add(reason) && eventfd_write(doorbell_.get(), 1) != 0) {
    abort_job(Diagnostic(charge_.traffic.info().this_pe)
              << "aborting the job: the program has closed a file descriptor of the library's");
  }
}

// Returns the reasons.
std::uint32_t Helper::sleep_until(Duration deadline) {
  const Duration limit = time_left_until(deadline);
  if (!doorbell_) return reasons_.await(limit);
  std::array<pollfd, 2> sources{
      {{doorbell_.get(), POLLIN, 0}, {agent_has_gone_ ? -1 : agent_.get(), POLLIN, 0}}};
  const timespec timeout = as_timespec(limit);
  os::checked(os::uninterrupted([&] {
                return ppoll(sources.data(), sources.size(), limit == forever ? nullptr : &timeout,
                             nullptr);
              }),
              "ppoll");
  // Before the reasons are taken, so that a later one rings again.
  if (eventfd_t rings = 0; sources[0].revents != 0) {
    os::checked(eventfd_read(doorbell_.get(), &rings), "reading its eventfd");
  }
  return reasons_.take() | (sources[1].revents != 0 ? agent_spoke : 0);
}

void Helper::run() try {
  const auto after = [](Duration time) { return time == forever ? forever : clock_now() + time; };
  Duration next_look = forever;
  Duration next_sample = agent_ ? after(sampling_interval) : forever;
  for (grace_ = shortest_grace;;) {
    const std::uint32_t reasons = sleep_until(std::min(next_look, next_sample));
    if ((reasons & dismissed) != 0) return;
    const Duration now = clock_now();
    if ((reasons & called) != 0) next_sample = (last_call_ = now) + sampling_interval;
    if (now >= next_sample) {
      charge_.handover.watch_for_entry();
      next_sample = forever;
    }
    if ((reasons & newly_watching) != 0) idle_since_ = now;
    if ((reasons & (summoned | newly_watching)) != 0) {
      // Never at once: finding the caller in its next call, it would park and be summoned again.
      const Duration due = after(polling() ? nap_after(now - idle_since_) : grace_);
      next_look = charge_.traffic.has_news() ? std::min(next_look, due) : due;
    } else if (now >= next_look) {
      next_look = after(attend());
    }
    if ((reasons & agent_spoke) != 0) serve_agent();
  }
} catch (const std::exception& failure) {
  // There is no call to throw from, and the PE's state may be half changed.
  (Diagnostic() << failure.what()).print();
  abort_job(Diagnostic(charge_.traffic.info().this_pe)
            << "aborting the job: its helper thread failed");
}

// Returns how long to sleep.
Duration Helper::attend() {
  if (is_retired()) return forever;
  Handover& handover = charge_.handover;
  using enum Handover::Caller;
  const Handover::Caller caller = handover.observe();
  const bool active = caller == left || caller == inside;
  grace_ = active ? std::min(2 * grace_, longest_grace) : shortest_grace;
  const Traffic& traffic = charge_.traffic;
  if (caller < inside && (handover.has_work() || traffic.has_news()) && handover.claim()) {
    if (!is_retired()) take_turn();
    const Heap::Surplus surplus = charge_.heap.take_surplus();
    handover.release();
  }
  if (caller != inside && !traffic.has_news() && handover.park()) return forever;
  return active && !polling() ? grace_ : nap_after(clock_now() - idle_since_);
}

void Helper::take_turn() {
  Traffic& traffic = charge_.traffic;
  bool& progressed = charge_.pacing.progressed;
  const bool callers = progressed;
  do {
    progressed = false;
    const bool unfinished = traffic.advance_unattended();
    if (polling() && traffic.has_event()) event_count_.notify();
    charge_.handover.note_work(unfinished || polling() || !traffic.flushed());
    if (progressed) idle_since_ = clock_now();
  } while (progressed && !charge_.handover.caller_waits());
  progressed = callers;
}

void Helper::serve_agent() {
  const JobInfo& info = charge_.traffic.info();
  const launcher::Packet packet = launcher::receive(agent_);
  if (packet.verb == launcher::verb::status) {
    launcher::send(agent_, launcher::verb::status, status());
  } else if (packet.verb == launcher::verb::extend) {
    charge_.watchdog.extend(Duration(number_in<Duration::rep>(packet.rest).value_or(0)));
  } else if (packet.verb.empty()) {
    // A script between the two would otherwise leave this PE waiting for the others for ever.
    if (info.pe_count > 1) {
      abort_job(Diagnostic(info.this_pe) << "aborting the job: mprun's agent has gone");
    }
    agent_has_gone_ = true;
  }
}

std::string Helper::status() {
  const Activity& activity = *charge_.pacing.activity;
  Status status{.working = is_retired() ? std::nullopt : is_working(charge_.ledger.state()),
                .spans = charge_.ledger.open_spans()};
  // Of several threads, one that has returned may have wiped out the note of one that sleeps on.
  if (activity.call().name == nullptr) {
    event_count_.notify();
    std::this_thread::sleep_for(20ms);
  }
  Handover& handover = charge_.handover;
  for (int attempt = 0; attempt < attempts_to_inspect && !reasons_.has(dismissed); ++attempt) {
    if (handover.claim_to_inspect()) {
      // Once the counts of shutdown are taken, no frame may be sent.
      status.survey =
          charge_.traffic.survey(advances_sends_ && !handover.caller_waits() && !is_retired());
      status.collectives = charge_.traffic.roll_call().log().describe();
      handover.release();
      break;
    }
    std::this_thread::sleep_for(2ms);
  }
  status.call = activity.call();
  status.since =
      status.call.name != nullptr ? activity.since() : std::max(activity.since(), last_call_);
  status.quit_began = quit_began_;
  return status.text();
}

}  // namespace mpsystem
