#include "mpsystem/wait/handover.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

namespace mpsystem {

void Handover::prepare() {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0) {
    helper_.fetch_or(fenced);
  }
}

void Handover::fence_caller() {
  if ((helper_.load() & fenced) != 0) return;
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0) return;
  // A seccomp filter has come since prepare. No store of a call that missed this stays buffered so
  // long.
  helper_.fetch_or(fenced);
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void Handover::await_turn() {
  caller_.store(Caller::inside);
  if ((helper_.load() & watched) != 0) {
    helper_.fetch_and(~watched);
    on_entry();
  }
  await_release();
}

void Handover::wake_up() {
  asleep_.store(false);
  await_release();
}

void Handover::await_release() {
  released_.sleep_until([this] { return (helper_.load() & claimed) == 0; });
}

void Handover::unpark() {
  caller_.store(Caller::left);
  if ((helper_.load() & parked) != 0 && (helper_.fetch_and(~parked) & parked) != 0) on_unparked();
}

bool Handover::park() {
  // In this order: a caller that is seen to have left has made its work known.
  const auto needed = [&] { return !caller_waits() && work_.load(); };
  if (needed()) return false;
  helper_.fetch_or(parked);
  fence_caller();
  if (!needed()) return true;
  helper_.fetch_and(~parked);
  return false;
}

Handover::Caller Handover::observe() {
  Caller seen = caller_.load();
  caller_.compare_exchange_strong(seen,
                                  seen >= Caller::inside ? Caller::still_inside : Caller::away);
  return seen;
}

bool Handover::claim_if(bool asleep_will_do) {
  helper_.fetch_or(claimed);
  fence_caller();
  if (!caller_waits() || (asleep_will_do && asleep_.load())) return true;
  release();
  return false;
}

void Handover::release() {
  helper_.fetch_and(~claimed);
  released_.notify();
}

}  // namespace mpsystem
