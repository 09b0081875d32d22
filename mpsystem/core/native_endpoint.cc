#include "mpsystem/core/native_endpoint.h"

#include <numeric>
#include <tuple>
#include <utility>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/core/foreign_endpoint.h"
#include "mpsystem/core/shutdown.h"

namespace mpsystem {

NativeEndpoint::NativeEndpoint(std::unique_ptr<Bootstrap> bootstrap, const Options& options,
                               const Settings& settings)
    : bootstrap_(std::move(bootstrap)), settings_(settings) {
  set_system_opcodes(options.notice_opcode, options.system_opcodes);
  if (!bootstrap_->is_process()) own_ledger_ = std::make_unique<work::Ledger>();
}

NativeEndpoint::~NativeEndpoint() {
  if (forked()) {
    std::ignore = std::tuple(monitor_.release(), parts_.release(), bootstrap_.release(),
                             own_ledger_.release());
    return;
  }
  if (std::uncaught_exceptions() > 0) {
    abandon(1, "was ended by an exception");
  } else {
    abandon(0, "destroyed its MPSystem");
  }
  monitor_.reset();
  parts_.reset();  // its transports use the Bootstrap's memory
}

void NativeEndpoint::start() {
  adopt();
  Call call(*this, "start", State::created);
  // A start that throws cannot be repeated, and quit then reports the failure.
  call.leads_to(State::finished);
  status_ = 1;
  parts_->context.handover.prepare();

  Membership membership = bootstrap_->join(parts_->context);
  membership.info.notice_opcode = info_.notice_opcode;
  membership.info.system_opcodes = std::move(info_.system_opcodes);
  info_ = std::move(membership.info);
  bars_helper_ = std::move(membership.bars_helper);
  const bool has_helper = settings_.progress && bars_helper_.empty();
  try {
    Traffic& traffic = begin_traffic(std::move(membership.transports), settings_);
    if (bootstrap_->is_process()) {
      monitor_ = Monitor::start(parts_->context, traffic, *parts_->watchdog, has_helper);
      exit_hook_.emplace([this](int status) { abandon(status, "exited"); });
    }
  } catch (const std::exception& failure) {
    // The others have gone on to sync, and this PE has no way to tell them.
    abort_job(Diagnostic(info_.this_pe) << "aborting the job: start failed: " << failure.what());
  }
  event_count_ = parts_->context.pacing.event_count;
  if (!bars_helper_.empty()) ForeignEndpoint::bar_helpers();
  if (has_helper) parts_->context.handover.expect_helper();
  call.leads_to(State::started);
}

void NativeEndpoint::sync() {
  Call call(*this, "sync", State::started);
  Traffic& traffic = *parts_->traffic;
  traffic.handshake().arrive();
  for (Waiter waiter(parts_->context.pacing, {"sync"});; waiter.pause()) {
    traffic.advance();
    if (traffic.handshake().synced()) break;
  }
  call.leads_to(State::running);
}

int NativeEndpoint::leave(int error, bool together) {
  if (forked()) return exit_status(error);
  const State state = state_;
  if (state == State::finished) return status_;
  begin_quit(error);
  Call call(*this, "quit", state == State::started ? state : State::running);
  call.leads_to(State::finished);

  parts_->helper->stop();
  if (monitor_) monitor_->note_quit();
  frames_before_quit_ = parts_->context.frames_arrived;
  try {
    status_ =
        Shutdown{info_, *bootstrap_, parts_->context, *parts_->traffic, *parts_->watchdog}.run(
            error, together, gathers_);
  } catch (const std::exception& failure) {
    // Transfers may still be in flight, so no buffer can be freed and there is no way back.
    (Diagnostic() << failure.what()).print();
    abort_job(Diagnostic(info_.this_pe) << "aborting the job: quit failed", error);
  }
  if (monitor_) monitor_->note_status(status_);
  monitor_.reset();
  parts_->watchdog->dismiss();
  return status_;
}

// The program is leaving without a quit.
void NativeEndpoint::abandon(int error, const char* how) {
  const State state = state_;
  if (forked() || state == State::created || state == State::finished) return;
  if (state == State::in_call || state == State::gathering) {
    abort_job(Diagnostic(info_.this_pe) << "aborting the job: it " << how << " during a call",
              error);
  }
  begin_quit(error);
  // Before sync a worker may leave in peace: a runtime that only prints its version does so.
  if (error != 0 || (info_.this_pe != main_pe && state == State::running)) {
    (Diagnostic(info_.this_pe) << how << " without calling quit").print();
    if (error == 0) error = 1;
  }
  const int status = leave(error, false);
  if (status != 0 && exit_hook_) ExitHook::forbid_success(status);
}

void NativeEndpoint::wake() noexcept {
  if (process_.saw_fork()) return;
  parts_->context.woken = true;
  if (EventCount* const event_count = event_count_) event_count->notify();
}

void NativeEndpoint::gather_at_quit(Gather gather) {
  gathers_.push_back(guarded(std::move(gather)));
}

Counters NativeEndpoint::counters() const {
  return exclusively([this] { return read_counters(); });
}

Counters NativeEndpoint::read_counters() const {
  const Context& context = parts_->context;
  const std::uint64_t received = frames_before_quit_.value_or(context.frames_arrived);
  return {
      .frames_sent = std::reduce(context.frames_sent_to.begin(), context.frames_sent_to.end()),
      .control_frames_sent = context.control_frames_sent,
      .frames_received = received,
      .frames_drained = context.frames_arrived - received,
      .messages_discarded = context.messages_discarded,
      .bytes_discarded = context.bytes_discarded,
      .sleeps = context.pacing.sleeps,
  };
}

work::Ledger& NativeEndpoint::ledger() { return own_ledger_ ? *own_ledger_ : Extended::ledger(); }

bool NativeEndpoint::may_be_wrapped() const { return ForeignEndpoint::alive() > 0; }

}  // namespace mpsystem
