#include "mpsystem/core/monitor.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <cstdlib>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/launcher/launcher.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem {
namespace {

using namespace std::chrono_literals;

// A call reads no clock. One call in this time wakes the thread, which does.
constexpr auto sampling_interval = 200ms;
constexpr int attempts_for_turn = 100;
constexpr std::size_t max_peers_named = 16;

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
      const std::string text = doing(false) + describe(traffic_.survey(may_poll_ && idle));
      handover.release();
      return text;
    }
    std::this_thread::sleep_for(2ms);
  }
  return doing(true);
}

std::string Monitor::doing(bool in_call) const {
  const auto lasting = [](Duration since) {
    return " for " + launcher::in_seconds(clock_now() - since);
  };
  if (const Duration since = quit_began_; since != forever) {
    return std::string(launcher::in_quit) + lasting(since);
  }
  const BlockedCall call = context_.activity.call();
  const Duration since = context_.activity.since();
  if (call.name == nullptr) {
    return (in_call ? "busy in a call" : "computing") + lasting(std::max(since, last_call_));
  }
  const std::string peer = call.peer == 0 ? "" : " to PE " + std::to_string(call.peer);
  return "in " + (call.name + peer) + lasting(since);
}

}  // namespace mpsystem
