#include "mpsystem/os/seccomp.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mpsystem/os/signal_block.h"

namespace mpsystem::os {

// A child makes the calls. It is a bare clone, which runs no fork handler and sends no SIGCHLD.
bool filter_allows_process_vm() {
  if (prctl(PR_GET_SECCOMP) <= 0) return true;
  const SignalBlock block;
  const long child = syscall(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr);
  if (child == 0) {
    syscall(SYS_prctl, PR_SET_DUMPABLE, 0UL);  // no core file
    bool denied = false;
    for (const long call : {SYS_process_vm_readv, SYS_process_vm_writev}) {
      denied |= syscall(call, syscall(SYS_getpid), nullptr, 0UL, nullptr, 0UL, 0UL) != 0;
    }
    syscall(SYS_exit_group, denied ? 1 : 0);
  }
  int status = 0;
  return child > 0 && waitpid(static_cast<pid_t>(child), &status, __WALL) == child && status == 0;
}

}  // namespace mpsystem::os
