#include "tools/mprun/suspension.h"

#include <csignal>

namespace mpsystem::mprun {
namespace {

bool take_pending(int signal) {
  const sigset_t only = block_signals({signal});
  const timespec no_wait{};
  return sigtimedwait(&only, nullptr, &no_wait) == signal;
}

}  // namespace

void suffer(int signal) {
  const sigset_t only = block_signals({signal});
  os::checked(kill(getpid(), signal), "kill");
  os::checked(sigprocmask(SIG_UNBLOCK, &only, nullptr), "sigprocmask");
  block_signals({signal});
}

void suspend(EventLoop& loop, Agents& agents, const signalfd_siginfo& request) {
  agents.broadcast(Message(Kind::suspend));
  loop.run_until([&] { return agents.flushed(); }, 1s);
  loop.stop_clock();
  // SIGTSTP discards a pending SIGCONT, so one that is pending now has overtaken the request.
  if (!take_pending(SIGCONT)) {
    suffer(SIGTSTP);
    // The kernel ignores it where no shell could resume the job. Whoever used kill still can.
    if (!take_pending(SIGCONT) && request.ssi_code != SI_KERNEL) suffer(SIGSTOP);
  }
  loop.restart_clock();
  agents.broadcast(Message(Kind::resume));
}

}  // namespace mpsystem::mprun
