#include "mpsystem/core/endpoint.h"

#include <unistd.h>

#include <numeric>
#include <string>
#include <utility>

#include "mpsystem/core/report.h"
#include "mpsystem/core/shutdown.h"

namespace mpsystem {

// Marks a call in progress, so that one made from a signal handler meanwhile is caught.
class Endpoint::Call {
 public:
  Call(Endpoint& endpoint, const char* name, State required = State::running)
      : state_(endpoint.state_), after_(required) {
    if (state_.load(std::memory_order_relaxed) != required) endpoint.reject_call(name);
    state_.store(State::in_call, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { state_.store(after_, std::memory_order_release); }

  void leads_to(State state) { after_ = state; }

 private:
  std::atomic<State>& state_;
  State after_;
};

Endpoint::Endpoint(std::unique_ptr<Job> job, const Options& options, Duration quit_timeout)
    : parts_(new Parts{std::move(job)}), quit_timeout_(quit_timeout), process_(getpid()) {
  info_.notice_opcode = options.notice_opcode;
  info_.system_opcodes = options.system_opcodes;
  std::vector<Opcode> opcodes = options.system_opcodes;
  opcodes.push_back(options.notice_opcode);
  for (const Opcode opcode : opcodes) {
    if (opcode >= opcode_count) {
      throw Error(0, "bad system opcode " + std::to_string(opcode) + ": the highest is " +
                         std::to_string(max_opcode));
    }
    lanes_[opcode] = Lane::system;
  }
}

Endpoint::~Endpoint() {
  if (forked()) {
    [[maybe_unused]] const Parts* const parents = parts_.release();
  } else if (std::uncaught_exceptions() > 0) {
    abandon(1, "was ended by an exception");
  } else {
    abandon(0, "destroyed its MPSystem");
  }
}

void Endpoint::start() {
  Call call(*this, "start", State::created);
  // A start that throws cannot be repeated, and quit then reports the failure.
  call.leads_to(State::finished);
  status_ = 1;
  process_ = getpid();

  Membership membership = parts_->job->join(parts_->context);
  membership.info.notice_opcode = info_.notice_opcode;
  membership.info.system_opcodes = std::move(info_.system_opcodes);
  info_ = std::move(membership.info);
  try {
    Traffic& traffic =
        parts_->traffic.emplace(parts_->context, info_, std::move(membership.transports));
    parts_->watchdog.emplace(info_, traffic.handshake(), quit_timeout_);
    if (parts_->job->is_process()) {
      exit_hook_.emplace([this](int status) { abandon(status, "exited"); });
    }
  } catch (const std::exception& failure) {
    // The others have gone on to sync, and this PE has no way to tell them.
    abort_job(Line(info_.this_pe) << "aborting the job: start failed: " << failure.what());
  }
  bell_ = parts_->context.pacing.bell;
  call.leads_to(State::started);
}

void Endpoint::sync() {
  Call call(*this, "sync", State::started);
  parts_->traffic->sync();
  call.leads_to(State::running);
}

inline Lane Endpoint::lane_for(Pe to, Opcode opcode, std::size_t size) const {
  if (to - 1 >= info_.pe_count || opcode >= opcode_count) reject_send(to, opcode, size);
  const Lane lane = lanes_[opcode];
  if (!well_formed(lane, opcode, size)) reject_send(to, opcode, size);
  return lane;
}

bool Endpoint::try_send(Pe to, Opcode opcode, Bytes payload) {
  const Call call(*this, "send");
  return parts_->traffic->try_send(to, lane_for(to, opcode, payload.size()), opcode, payload);
}

void Endpoint::send(Pe to, Opcode opcode, Bytes payload) {
  const Call call(*this, "send");
  parts_->traffic->send(to, lane_for(to, opcode, payload.size()), opcode, payload);
}

Envelope Endpoint::recv(Buffer into) {
  const Call call(*this, "recv");
  return parts_->traffic->recv(into);
}

std::optional<Envelope> Endpoint::probe() {
  // A scheduler asks millions of times a second. This changes nothing, so it needs no Call.
  if (state_.load(std::memory_order_relaxed) == State::running && parts_->traffic->quiet()) {
    return std::nullopt;
  }
  return probe_in_full();
}

[[gnu::noinline]] std::optional<Envelope> Endpoint::probe_in_full() {
  const Call call(*this, "probe");
  return parts_->traffic->probe();
}

Event Endpoint::wait(Duration limit) {
  const Call call(*this, "wait");
  return parts_->traffic->wait(limit, woken_);
}

void Endpoint::flush() {
  const Call call(*this, "flush");
  parts_->traffic->flush();
}

int Endpoint::leave(int error, bool together) {
  if (forked()) return exit_status(error);
  const State state = state_;
  if (state == State::finished) return status_;
  Call call(*this, "quit", state == State::started ? state : State::running);
  call.leads_to(State::finished);

  Parts& parts = *parts_;
  frames_before_quit_ = parts.context.frames_arrived;
  try {
    status_ = Shutdown{info_, *parts.job, parts.context, *parts.traffic, *parts.watchdog}.run(
        error, together, gathers_);
  } catch (const std::exception& failure) {
    // Transfers may still be in flight, so no buffer can be freed and there is no way back.
    (Line() << failure.what()).print();
    abort_job(Line(info_.this_pe) << "aborting the job: quit failed", error);
  }
  parts.watchdog.reset();
  return status_;
}

// The program is leaving without a quit.
void Endpoint::abandon(int error, const char* how) {
  const State state = state_;
  if (forked() || state == State::created || state == State::finished) return;
  if (state == State::in_call) {
    abort_job(Line(info_.this_pe) << "aborting the job: it " << how << " during a call", error);
  }
  // Before sync a worker may leave in peace: a runtime that only prints its version does so.
  if (error != 0 || (info_.this_pe != main_pe && state == State::running)) {
    (Line(info_.this_pe) << how << " without calling quit").print();
    if (error == 0) error = 1;
  }
  const int status = leave(error, false);
  if (status != 0 && exit_hook_) ExitHook::forbid_success(status);
}

void Endpoint::wake() noexcept {
  woken_ = true;
  if (Bell* const bell = bell_) bell->ring();
}

void Endpoint::gather_at_quit(Gather gather) {
  const State state = state_;
  if (state == State::finished || state == State::in_call) reject_call("gather_at_quit");
  gathers_.push_back(std::move(gather));
}

const JobInfo& Endpoint::info() const {
  if (info_.pe_count == 0) throw Error(0, "info was called before start");
  return info_;
}

Counters Endpoint::counters() const {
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

bool Endpoint::forked() const { return getpid() != process_; }

void Endpoint::reject_call(const char* name) const {
  const char* when = "";
  switch (state_.load()) {
    case State::in_call:
      // The interrupted call may be halfway through a frame, so not even quit is safe.
      abort_job(Line(info_.this_pe) << "aborting the job: " << name << " interrupted another call");
    case State::created:
      when = "before start";
      break;
    case State::started:
      when = "after start and before sync";
      break;
    case State::running:
      when = "after sync";
      break;
    case State::finished:
      when = info_.pe_count == 0 ? "after start failed" : "after quit";
      break;
  }
  throw Error(info_.this_pe, std::string(name) + " was called out of order, " + when);
}

void Endpoint::reject_send(Pe to, Opcode opcode, std::size_t size) const {
  using std::to_string;
  std::string cause = "cannot send to PE " + to_string(to) + ": ";
  if (to - 1 >= info_.pe_count) {
    cause += "no such PE; the job has PEs 1 to " + to_string(info_.pe_count);
  } else if (opcode >= opcode_count) {
    cause += "bad opcode " + to_string(opcode) + "; the highest is " + to_string(max_opcode);
  } else if (lanes_[opcode] == Lane::system) {
    cause += "a system message of " + to_string(size) + " bytes is over the limit of 1 KiB";
  } else {
    cause += "a message of " + to_string(size) + " bytes is over the limit of 1 GiB";
  }
  throw Error(info_.this_pe, cause);
}

}  // namespace mpsystem
