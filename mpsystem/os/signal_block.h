#pragma once

#include <csignal>
#include <initializer_list>
#include <system_error>

namespace mpsystem::os {

// Blocks signals on this thread for its lifetime. Threads started meanwhile inherit the block.
class SignalBlock {
 public:
  explicit SignalBlock(std::initializer_list<int> except = {}) {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int signal : except) sigdelset(&blocked, signal);
    if (const int error = pthread_sigmask(SIG_BLOCK, &blocked, &previous_); error != 0) {
      throw std::system_error(error, std::generic_category(), "pthread_sigmask");
    }
  }
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace mpsystem::os
