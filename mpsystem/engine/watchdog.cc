#include "mpsystem/engine/watchdog.h"

#include <algorithm>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/os/signal_block.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem {
namespace {

// The main PE knows who is silent, so a worker that has heard from it lets it speak first.
constexpr Duration worker_grace = std::chrono::seconds(2);

// A sleep that takes much longer than this was spent stopped, as after Ctrl-Z, and does not count.
constexpr Duration longest_sleep = std::chrono::milliseconds(100);

}  // namespace

Watchdog::Watchdog(const JobInfo& info, const Handshake& handshake, const Pulse& pulse,
                   Duration timeout)
    : info_(info), handshake_(handshake), pulse_(pulse), timeout_(timeout) {
  if (timeout == Duration::zero()) return;
  const os::SignalBlock inherited;
  thread_ = std::thread(&Watchdog::watch, this);
}

Watchdog::~Watchdog() {
  dismiss();
  if (thread_.joinable()) thread_.join();
}

void Watchdog::dismiss() noexcept {
  dismissed_ = true;
  flags_.raise(1);
}

void Watchdog::begin(int error) noexcept {
  if (error != 0) own_error_ = error;
  Duration stopped = forever;
  if (deadline_.compare_exchange_strong(stopped, clock_now() + timeout_)) flags_.raise(1);
}

void Watchdog::start(Stage stage) {
  stage_ = stage;
  const bool defer = info_.this_pe != main_pe && stage != Stage::awaiting_main;
  deadline_ = clock_now() + timeout_ + (defer ? worker_grace : Duration::zero());
  flags_.raise(1);
}

void Watchdog::extend(Duration by) {
  Duration deadline = deadline_;
  while (deadline != forever && !deadline_.compare_exchange_weak(deadline, deadline + by)) {
  }
}

void Watchdog::watch() {
  while (!dismissed_ && deadline_.load() == forever) flags_.await(forever);
  std::uint32_t beats = 0;
  for (Duration before = clock_now(), alive = before; !dismissed_;) {
    const Duration now = clock_now();
    if (now - before > 2 * longest_sleep) extend(now - before - longest_sleep);
    before = now;
    if (pulse_.shows_life(beats)) alive = now;
    // In the reverse of start's order, so that this never undoes the deadline of a later stage.
    if (Duration deadline = deadline_; alive == now && stage_ == Stage::unhurried) {
      deadline_.compare_exchange_strong(deadline, now + timeout_);
    }
    const Duration left = deadline_.load() - now;
    if (left <= Duration::zero())
      abort_as_late(stage_ != Stage::leaving && now - alive > timeout_ / 2);
    flags_.await(std::min(left, longest_sleep));
  }
}

void Watchdog::abort_as_late(bool stuck) const {
  Diagnostic line(info_.this_pe);
  line << "aborting the job: MPSYSTEM_QUIT_TIMEOUT (";
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout_).count();
  if (milliseconds % 1000 == 0) {
    line << milliseconds / 1000 << " s";
  } else {
    line << milliseconds << " ms";
  }
  line << ") passed ";
  switch (stuck ? Stage::unhurried : stage_.load()) {
    case Stage::unhurried:
      line << "with this PE stuck in quit. Did a signal handler quit or exit while its thread held "
              "a lock, as in malloc?";
      break;
    case Stage::roll_call:
      line << "with no answer from PE " << awaited_.load()
           << ", which is busy or has not finished the main PE's last collective";
      break;
    case Stage::awaiting_main:
      line << "with no answer from PE 1, the main PE";
      break;
    case Stage::awaiting_workers:
      line << "with no answer from";
      for (Pe pe = main_pe, named = 0; pe <= info_.pe_count; ++pe) {
        if (handshake_.awaits_answer_from(pe)) line << (named++ == 0 ? " PE " : ", PE ") << pe;
      }
      break;
    case Stage::draining:
      line << (info_.this_pe == main_pe
                   ? "in the last drain: a PE or a link failed after all had answered"
                   : "while waiting for PE 1, the main PE, to complete the shutdown");
      break;
    case Stage::leaving:
      line << "after the last drain, while gathering or finalising MPI";
      break;
  }
  abort_job(line, handshake_.first_error() != 0 ? handshake_.first_error() : own_error_.load());
}

}  // namespace mpsystem
