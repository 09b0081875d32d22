#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "mpsystem/core/traffic.h"
#include "mpsystem/core/watchdog.h"
#include "mpsystem/os/file_descriptor.h"

namespace mpsystem {

// The thread that answers mprun: it says what its PE is doing, and moves the deadline of quit while
// the job's output is not being read. It has no timer while the PE makes no calls. Its functions
// are for the caller.
class Monitor {
 public:
  // Null if the PE is not under mprun. `may_poll` is as for Transport::survey.
  static std::unique_ptr<Monitor> start(Context& context, Traffic& traffic, Watchdog& watchdog,
                                        bool may_poll);

  Monitor(os::FileDescriptor agent, Context& context, Traffic& traffic, Watchdog& watchdog,
          bool may_poll);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  // Quit has many waits, and some are inside MPI.
  void note_quit() { quit_began_ = clock_now(); }
  // With what quit returns. After a failure, mprun gives the process a deadline to exit.
  void note_status(int status) const;

 private:
  void wake() const;
  void run();
  bool serve_agent();
  std::string status();
  [[nodiscard]] std::string doing(std::optional<bool> working, bool in_call) const;

  os::FileDescriptor agent_;
  os::FileDescriptor wakeup_;
  Context& context_;
  Traffic& traffic_;
  Watchdog& watchdog_;
  bool may_poll_;
  std::atomic<Duration> quit_began_ = forever;
  std::atomic<bool> stopping_ = false;
  Duration last_call_ = clock_now();  // the thread's own
  std::thread thread_;
};

}  // namespace mpsystem
