#include "mpsystem/core/monitor.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/launcher/launcher.h"
#include "mpsystem/os/signal_block.h"
#include "mpsystem/work/cpu_meter.h"
#include "mpsystem/work/ledger.h"

namespace mpsystem {
namespace {

using namespace std::chrono_literals;

// A call reads no clock. One call in this time wakes the thread, which does.
constexpr auto sampling_interval = 200ms;
constexpr int attempts_for_turn = 100;
constexpr std::size_t max_peers_named = 16;
constexpr std::size_t room_for_spans = 400;  // bytes of a status line
constexpr auto time_to_watch_cpu = 250ms;
// Of that time, waiting in the library takes less than this part, even where it must poll.
constexpr int idle_divisor = 8;

std::string lasting(Duration since) { return " for " + launcher::in_seconds(clock_now() - since); }

std::string bytes(std::uint64_t count) { return std::to_string(count) + " B"; }

template <typename Figures, typename Describe>
std::string by_peer(const char* label, const char* direction, const Figures& figures,
                    Describe describe) {
  std::string text;
  std::size_t named = 0;
  for (const auto& [peer, figure] : figures) {
    if (named == max_peers_named) {
      return text + ", and " + std::to_string(figures.size() - named) + " more PEs";
    }
    text.append(named++ == 0 ? label : ", ").append(describe(figure)).append(direction);
    text += std::to_string(peer);
  }
  return text;
}

std::string describe(const Backlog& backlog) {
  const auto unread = [](const Backlog::Unread& each) {
    return std::to_string(each.messages) + (each.messages == 1 ? " message (" : " messages (") +
           bytes(each.bytes) + ")";
  };
  const std::string text = by_peer("; unread: ", " from PE ", backlog.unread, unread) +
                           by_peer("; unsent: ", " to PE ", backlog.unsent, bytes) +
                           by_peer("; refused: ", " to PE ", backlog.refused, bytes);
  return text.empty() ? "; nothing unread or unsent" : text;
}

// Each name once, the one that has been open for longest first.
std::string describe(std::vector<work::OpenSpan> spans) {
  std::ranges::sort(spans, {}, &work::OpenSpan::begin);
  std::map<std::string_view, std::size_t> unnamed;
  for (const work::OpenSpan& span : spans) ++unnamed[span.name.text()];
  std::string text;
  std::size_t named = 0;
  for (const work::OpenSpan& span : spans) {
    const std::size_t count = std::exchange(unnamed[span.name.text()], 0);
    if (count == 0) continue;
    if (text.size() > room_for_spans) {
      return text + ", and " + std::to_string(spans.size() - named) + " more";
    }
    text += (named == 0 ? "; spans: " : ", ") + span.name.quoted() + lasting(span.begin);
    if (count > 1) text += " (oldest of " + std::to_string(count) + ")";
    named += count;
  }
  return text;
}

// Nothing if only its waits can tell.
std::optional<bool> is_working(work::State state) {
  if (state.judge == work::Judge::waits) return std::nullopt;
  if (state.busy || state.judge == work::Judge::runtime) return state.busy;
  work::CpuMeter meter;
  std::this_thread::sleep_for(time_to_watch_cpu);
  const auto [elapsed, ran, queued] = meter.read();
  return ran + queued >= elapsed / idle_divisor;
}

}  // namespace

std::unique_ptr<Monitor> Monitor::start(Context& context, Traffic& traffic, Watchdog& watchdog,
                                        bool may_poll) {
  os::FileDescriptor agent = launcher::connect(launcher::verb::monitor);
  if (!agent) return nullptr;
  return std::make_unique<Monitor>(std::move(agent), context, traffic, watchdog, may_poll);
}

Monitor::Monitor(os::FileDescriptor agent, Context& context, Traffic& traffic, Watchdog& watchdog,
                 bool may_poll)
    : agent_(std::move(agent)),
      wakeup_(os::checked(eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      context_(context),
      traffic_(traffic),
      watchdog_(watchdog),
      may_poll_(may_poll) {
  context.pacing.activity = &context.activity;
  context.pacing.handover = &context.handover;
  context.handover.on_entry = [this] { wake(); };
  const os::SignalBlock inherited;
  thread_ = std::thread(&Monitor::run, this);
}

Monitor::~Monitor() {
  stopping_ = true;
  wake();
  thread_.join();
  context_.handover.on_entry = nullptr;
}

void Monitor::note_status(int status) const {
  if (status != 0) launcher::send(agent_, launcher::verb::failed, std::to_string(status));
}

// It fails only if the program has closed the descriptor, and then the thread ends by itself.
void Monitor::wake() const { eventfd_write(wakeup_.get(), 1); }

void Monitor::run() try {
  std::array<pollfd, 2> ready{{{wakeup_.get(), POLLIN, 0}, {agent_.get(), POLLIN, 0}}};
  for (bool watching = false; !stopping_;) {
    const int limit = watching ? -1 : static_cast<int>(sampling_interval.count());
    os::checked(os::uninterrupted([&] { return poll(ready.data(), ready.size(), limit); }), "poll");
    if (ready[0].revents != 0) {
      eventfd_t count = 0;
      if (eventfd_read(wakeup_.get(), &count) != 0) break;
      last_call_ = clock_now();
      watching = false;
    }
    // A script between the two would otherwise leave this PE waiting for the others for ever.
    if ((ready[1].revents & POLLHUP) != 0 && traffic_.info().pe_count > 1) {
      abort_job(Diagnostic(traffic_.info().this_pe) << "aborting the job: mprun's agent has gone");
    }
    if (ready[1].revents != 0 && !serve_agent()) ready[1].fd = -1;
    if (!watching && clock_now() - last_call_ >= sampling_interval) {
      context_.handover.watch_for_entry();
      watching = true;
    }
  }
} catch (const std::exception& failure) {
  // It may have had the turn.
  abort_job(Diagnostic(0) << "aborting the job: the monitor thread failed: " << failure.what());
}

// Returns whether the agent is still there.
bool Monitor::serve_agent() {
  const launcher::Packet packet = launcher::receive(agent_);
  if (packet.verb == launcher::verb::status) {
    launcher::send(agent_, launcher::verb::status, status());
  } else if (packet.verb == launcher::verb::extend) {
    watchdog_.extend(Duration(std::strtoll(packet.rest.c_str(), nullptr, 10)));
  }
  return !packet.verb.empty();
}

std::string Monitor::status() {
  const work::Ledger& ledger = work::Ledger::of_process();
  const std::optional<bool> working =
      quit_began_.load() == forever ? is_working(ledger.state()) : std::nullopt;
  const std::string spans = describe(ledger.open_spans());
  // Of several threads, one that has returned may have wiped out the note of one that sleeps on.
  if (context_.activity.call().name == nullptr) {
    context_.pacing.event_count->notify();
    std::this_thread::sleep_for(20ms);
  }
  Handover& handover = context_.handover;
  for (int attempt = 0; attempt < attempts_for_turn && !stopping_; ++attempt) {
    if (handover.claim_to_inspect()) {
      // Once the counts of shutdown are taken, no frame may be sent.
      const bool idle = !handover.caller_waits() && quit_began_.load() == forever;
      const std::string text =
          doing(working, false) + spans + describe(traffic_.survey(may_poll_ && idle));
      handover.release();
      return text;
    }
    std::this_thread::sleep_for(2ms);
  }
  return doing(working, true) + spans;
}

std::string Monitor::doing(std::optional<bool> working, bool in_call) const {
  if (const Duration since = quit_began_; since != forever) {
    return std::string(launcher::in_quit) + lasting(since);
  }
  const BlockedCall call = context_.activity.call();
  const Duration since = context_.activity.since();
  const char* const state = working.value_or(false) ? "working" : "idle";
  if (call.name == nullptr && working) return state;
  if (call.name == nullptr) {
    return (in_call ? "busy in a call" : "computing") + lasting(std::max(since, last_call_));
  }
  const std::string peer = call.peer == 0 ? "" : " to PE " + std::to_string(call.peer);
  std::string blocked = "in " + (call.name + peer) + lasting(since);
  if (!working) return blocked;
  // A runtime's thread for messages is in wait whatever the others do.
  return *working && call.name == std::string_view("wait") ? state : state + (", " + blocked);
}

}  // namespace mpsystem
