#include "mpsystem/engine/gate.h"

#include <string>

#include "mpsystem/base/causes.h"
#include "mpsystem/base/diagnostic.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem {

// A job that has not started may be started by a forked child.
void Gate::turn_away(const char* name) const {
  if (process_.saw_fork() && phase() != Phase::created) refuse_child(pe_, name);
  if (has_turn_here()) abort_for_interruption(name);
}

void Gate::enter_out_of_phase(const char* name, Phase first, Phase last) {
  if (phase() == Phase::syncing && first == Phase::running && another_moved()) {
    give_up_for(nullptr, [this] { await(Phase::running, forever); });
  }
  if (const Phase now = phase(); now >= first && now <= last) return;
  try {
    reject(name);
  } catch (...) {
    step_out();
    throw;
  }
}

void Gate::step_in(const char* call) {
  take_turn();
  // A signal handler may have quit on this very thread.
  if (call != nullptr && (another_quits() || phase() == Phase::finished)) reject(call);
}

void Gate::move_to(Phase phase) {
  mover_ = this_thread_id();
  phase_ = phase;
  moved_.notify();
}

bool Gate::await(Phase goal, Duration limit) {
  Pacing pacing{.event_count = &moved_};
  for (Waiter waiter(pacing, {}, limit); phase() < goal && phase() != Phase::started;) {
    if (!waiter.pause()) return false;
  }
  return true;
}

bool Gate::is_within_call() const {
  const Phase now = phase();
  return has_turn_here() ||
         ((now == Phase::quitting || now == Phase::gathering) && !another_quits());
}

void Gate::reject(const char* name) const {
  const char* when = "";
  switch (phase()) {
    case Phase::created:
      when = "before start";
      break;
    case Phase::started:
      when = "after start and before sync";
      break;
    case Phase::syncing:
      when = "during sync";
      break;
    case Phase::running:
      when = "after sync";
      break;
    case Phase::quitting:
    case Phase::gathering:
      when = another_quits() ? "during quit or after quit" : "by a Gather callback during quit";
      break;
    case Phase::finished:
      when = pe_ == 0      ? "after start failed"
             : concurrent_ ? "during quit or after quit"
                           : "after quit";
      break;
  }
  throw Error(pe_, std::string(name) + " was called out of order, " + when);
}

// The interrupted call may be halfway through a frame, so not even quit is safe.
void Gate::abort_for_interruption(const char* name) const {
  abort_job(Diagnostic(pe_) << "aborting the job: " << name << " interrupted another call");
}

}  // namespace mpsystem
