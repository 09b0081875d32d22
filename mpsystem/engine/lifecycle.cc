// The engine's way from its making, through start, sync and quit, to its end.
#include <tuple>
#include <utility>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/engine/parts.h"
#include "mpsystem/engine/shutdown.h"

namespace mpsystem {
namespace {

// How long exit waits for another thread's quit, which may be waiting for the whole job.
constexpr Duration time_to_finish_quit = std::chrono::seconds(1);

}  // namespace

Engine::Engine(std::unique_ptr<Backend> backend, const Options& options, const Settings& settings)
    : parts_(std::make_unique<Parts>()), gate_(info_.this_pe, parts_->heap) {
  info_.notice_opcode = options.notice_opcode;
  info_.system_opcodes = options.system_opcodes;
  const auto make_system = [this](Opcode opcode) {
    if (opcode > max_opcode) throw Error(0, "system " + opcodes::too_high(opcode));
    lanes_[opcode] = Lane::system;
  };
  std::ranges::for_each(options.system_opcodes, make_system);
  make_system(options.notice_opcode);
  info_.peer_opcode = options.peer_opcode;
  if (options.peer_opcode > max_opcode) {
    throw Error(0, "peer " + opcodes::too_high(options.peer_opcode.value_or(0)));
  }
  if (options.peer_opcode == options.notice_opcode) {
    throw Error(0, "the peer opcode must not be the notice's");
  }

  parts_->settings = settings;
  parts_->port.emplace(parts_->heap, parts_->pacing, gate_.handover());
  if (!backend->is_process()) parts_->own_ledger = std::make_unique<work::Ledger>();
  if (settings.stats || !settings.trace.empty()) parts_->observer.emplace(options, settings);
  parts_->backend = std::move(backend);
}

Engine::~Engine() {
  if (gate_.process().forked()) {
    std::ignore = parts_.release();
    return;
  }
  if (std::uncaught_exceptions() > 0) {
    abandon(1, "was ended by an exception");
  } else {
    abandon(0, "destroyed its MPSystem");
  }
  parts_.reset();  // its threads use the gate
}

void Engine::make_concurrent() {
  if (gate_.is_concurrent()) return;
  if (gate_.phase() != Phase::created) gate_.reject("concurrent");
  gate_.make_concurrent();
}

void Engine::add_services() {
  if (has_services_) return;
  if (gate_.phase() != Phase::created) gate_.reject("Dispatcher");
  has_services_ = true;
}

void Engine::start() {
  if (gate_.phase() == Phase::created && gate_.process().forked()) gate_.adopt_process();
  {
    const Call call(gate_, "start", Phase::created, Phase::created);
    // A start that throws cannot be repeated, and quit then reports the failure.
    status_ = 1;
    try {
      join();
    } catch (...) {
      gate_.move_to(Phase::finished);
      throw;
    }
    gate_.move_to(Phase::started);
  }
  if (parts_->observer) start_observer();
}

void Engine::join() {
  Parts& parts = *parts_;
  work::Ledger::adopt_process();
  gate_.handover().prepare();
  Membership membership = parts.backend->join(*parts.port, parts.pacing);
  membership.info.notice_opcode = info_.notice_opcode;
  membership.info.system_opcodes = std::move(info_.system_opcodes);
  if (!membership.roster.empty()) membership.info.peer_opcode = info_.peer_opcode;
  info_ = std::move(membership.info);
  parts.heap.owner = info_.this_pe;
  parts.bars_helper = std::move(membership.bars_helper);
  if (gate_.is_concurrent()) {
    parts.pacing.turn = &gate_;
    parts.pacing.eager_turns = 0;
  }

  try {
    Traffic& traffic =
        parts.traffic.emplace(*parts.port, parts.pacing, info_, std::move(membership.transports),
                              parts.settings.backlog_limit);
    traffic_ = &traffic;
    if (has_services_) counter_.switch_on(info_.pe_count);
    Duration timeout = parts.settings.quit_timeout;
    if (timeout != Duration::zero()) timeout = std::max(timeout, membership.time_to_hear_of_loss);
    Watchdog& watchdog = parts.watchdog.emplace(info_, traffic.handshake(), parts.pulse, timeout);
    watchdog_ = &watchdog;
    os::FileDescriptor agent = parts.backend->connect_to_agent();
    if (agent) {
      parts.pacing.activity = &parts.activity;
      if (!gate_.is_concurrent()) parts.pacing.handover = &gate_.handover();
    }
    parts.helper.emplace(
        Helper::Charge{traffic, parts.pacing, gate_.handover(), parts.heap, watchdog, ledger()},
        parts.settings.progress && parts.bars_helper.empty(), std::move(agent));
    if (info_.peer_opcode) follow_lives(membership.roster);
    if (parts.backend->is_process()) {
      parts.exit_hook.emplace([this](int status) { abandon(status, "exited"); });
    }
  } catch (const std::exception& failure) {
    abort_start(info_.this_pe, failure);
  }
  event_count_ = parts.pacing.event_count;
}

void Engine::follow_lives(std::span<const Life> roster) {
  Parts& parts = *parts_;
  traffic_->follow_lives(roster, has_services_, std::bind_front(&Engine::note_told, this));
  parts.listener.emplace(*parts.pacing.news, [this, &helper = *parts.helper] {
    traffic_->note_news();
    helper.note_news();
  });
}

// As a span, a loss shows in status lines, statistics and traces.
void Engine::note_told(const Life& life) {
  counter_.forget(life.pe);
  if (info_.this_pe != main_pe) return;
  std::uint64_t& span = parts_->spans_of_losses[life.pe];
  ledger().end_span(std::exchange(span, 0));
  if (!life.is_up) span = ledger().begin_span("PE " + std::to_string(life.pe) + " is lost");
}

void Engine::start_observer() {
  Observer& observer = *parts_->observer;
  for (Gather& gather : observer.gathers(*this))
    parts_->gathers.push_back({std::move(gather), true});
  try {
    observer.open(info_, ledger(), parts_->backend->is_process(), gate_.is_concurrent());
  } catch (const Error&) {
    quit(1);
    throw;
  }
  observer_ = &observer;
  gate_.forbid_quick_calls();
}

void Engine::sync() {
  const Call call(gate_, "sync", Phase::started, Phase::started);
  gate_.move_to(Phase::syncing);
  try {
    meet_others();
  } catch (...) {
    if (gate_.phase() == Phase::syncing) gate_.move_to(Phase::started);
    throw;
  }
  gate_.move_to(Phase::running);
}

void Engine::meet_others() {
  Traffic& traffic = *parts_->traffic;
  traffic.handshake().arrive();
  for (Waiter waiter(parts_->pacing, {"sync"});; waiter.pause()) {
    traffic.advance();
    if (traffic.handshake().synced()) break;
  }
  if (observer_ != nullptr) observer_->begin(traffic, *parts_->port);
}

void Engine::gather_at_quit(Gather gather) {
  const Call call(gate_, "gather_at_quit", Phase::created, Phase::running);
  parts_->gathers.push_back({std::move(gather)});
}

// A failing callback must not keep this PE from its part in the gather.
void Engine::run_gather(const Gathering& gather) {
  const auto call_back = [this](const auto& callback) {
    gate_.move_to(Phase::gathering);
    try {
      callback();
    } catch (const std::exception& failure) {
      (Diagnostic(info_.this_pe) << "gathering at quit failed: " << failure.what()).print();
      status_ = std::max(status_, 1);
    } catch (...) {
      (Diagnostic(info_.this_pe) << "gathering at quit failed").print();
      status_ = std::max(status_, 1);
    }
    gate_.move_to(Phase::quitting);
  };
  std::vector<std::byte> blob;
  call_back([&] { blob = gather.produce(); });
  Pe next = main_pe;
  const auto pass_over_until = [&](Pe present) {
    for (; gather.wants_every_pe && next < present; ++next) {
      call_back([&] { gather.consume(next, {}); });
    }
    next = present + 1;
  };
  parts_->backend->gather(blob, [&](Pe pe, Bytes bytes) {
    pass_over_until(pe);
    call_back([&] { gather.consume(pe, bytes); });
  });
  if (info_.this_pe == main_pe) pass_over_until(info_.pe_count + 1);
}

int Engine::leave(int error, bool together) {
  if (gate_.process().forked()) return exit_status(error);
  if (gate_.phase() == Phase::finished) return status_;
  // First, since a signal handler may never get a lock or memory.
  if (Watchdog* const watchdog = watchdog_) watchdog->begin(error);
  {
    const Call call(gate_, "quit", Phase::started, Phase::finished);
    if (gate_.phase() < Phase::quitting) {
      shut_down({.error = error, .together = together, .by_main = info_.this_pe == main_pe});
    } else if (gate_.phase() != Phase::finished && !gate_.another_quits()) {
      gate_.phase() == Phase::gathering ? gate_.reject("quit")
                                        : gate_.abort_for_interruption("quit");
    }
  }
  gate_.await(Phase::finished, forever);
  return status_;
}

void Engine::shut_down(const Departure& departure) {
  Parts& parts = *parts_;
  const bool owes_sync = gate_.phase() == Phase::started && departure.together &&
                         observer_ != nullptr && observer_->is_awaited();
  gate_.move_to(Phase::quitting);
  parts.pacing.pulse = &parts.pulse;
  parts.pacing.event_count->notify();  // for the calls of other threads, which now fail
  parts.helper->retire();
  if (parts.descriptor) parts.descriptor->stay_readable();
  try {
    parts.traffic->dismiss_line();
    if (owes_sync) meet_others();

    if (observer_ != nullptr) observer_->end(*parts.port);
    status_ =
        Shutdown{*parts.backend, *parts.port, parts.pacing, *parts.traffic, *parts.watchdog}.run(
            departure);
    // The rest may wait for other PEs' callbacks, and this PE's may call the engine.
    gate_.give_up_for(nullptr, [&] {
      for (const Gathering& gather : parts.gathers) run_gather(gather);
      parts.backend->leave();
    });
  } catch (const std::exception& failure) {
    // Transfers may still be in flight, so no buffer can be freed and there is no way back.
    (Diagnostic() << failure.what()).print();
    abort_job(Diagnostic(info_.this_pe) << "aborting the job: quit failed", departure.error);
  }
  parts.listener.reset();
  for (const auto& [pe, span] : parts.spans_of_losses) ledger().end_span(span);
  parts.helper->dismiss(status_);
  parts.watchdog->dismiss();
  gate_.move_to(Phase::finished);
}

// The program is leaving without a quit.
void Engine::abandon(int error, const char* how) {
  const Phase phase = gate_.phase();
  if (gate_.process().forked() || phase == Phase::created || phase == Phase::finished) return;
  const bool quits_elsewhere = gate_.another_quits();
  // mprun will declare it lost.
  if (info_.peer_opcode && info_.this_pe != main_pe && !quits_elsewhere) return;
  if (gate_.is_within_call() ||
      (quits_elsewhere && !gate_.await(Phase::finished, time_to_finish_quit))) {
    abort_job(Diagnostic(info_.this_pe) << "aborting the job: it " << how << " during a call",
              error);
  }
  if (quits_elsewhere) return;
  // Before sync a worker may leave in peace: a runtime that only prints its version does so.
  if (error != 0 || (info_.this_pe != main_pe && phase != Phase::started)) {
    (Diagnostic(info_.this_pe) << how << " without calling quit").print();
    if (error == 0) error = 1;
  }
  const int status = leave(error, false);
  if (status != 0 && parts_->exit_hook) ExitHook::forbid_success(status);
}

}  // namespace mpsystem
