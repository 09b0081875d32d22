#pragma once

#include <atomic>
#include <thread>

#include "mpsystem/engine/watchdog.h"
#include "mpsystem/os/file_descriptor.h"
#include "mpsystem/traffic/traffic.h"
#include "mpsystem/work/ledger.h"

namespace mpsystem {

// A PE's helper thread, the only one besides its callers that takes the turn. While they are away,
// it advances what was accepted, and looks for events that cannot notify the descriptor. Under
// mprun it also answers the PE's agent, and then it runs from the start; otherwise it starts when
// first needed. It has no timer while there is nothing to do. Its functions are for the caller.
class Helper {
 public:
  // What it looks after.
  struct Charge {
    Traffic& traffic;
    Pacing& pacing;
    Handover& handover;
    Heap& heap;
    Watchdog& watchdog;
    const work::Ledger& ledger;
  };

  // Unless it `advances_sends`, it uses the transports only for the descriptor's sake.
  Helper(const Charge& charge, bool advances_sends, os::FileDescriptor agent);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { dismiss(0); }

  // Throws std::system_error if it cannot have the thread.
  void start();
  // The descriptor is being watched anew, and some transport cannot notify.
  void poll_for_descriptor();
  // Any thread may call this, if there is an agent. A new life waits until the news is taken in.
  void note_news() noexcept;
  // Quit has begun, and from now on it only answers the agent.
  void retire() { quit_began_ = clock_now(); }
  // With what quit returns. After a failure, mprun gives the process a deadline to exit.
  void dismiss(int status) noexcept;

 private:
  void summon() noexcept;
  void ring(std::uint32_t reason) noexcept;
  [[nodiscard]] bool is_retired() const { return quit_began_.load() != forever; }

  // The thread's own.
  void run();
  std::uint32_t sleep_until(Duration deadline);
  [[nodiscard]] bool polling() const { return must_poll_ && event_count_.watched(); }
  Duration attend();
  void take_turn();
  void serve_agent();
  std::string status();

  Charge charge_;
  EventCount& event_count_;
  const bool must_poll_;
  const bool advances_sends_;
  os::FileDescriptor agent_;
  os::FileDescriptor doorbell_;  // with an agent, it sleeps in poll, and this stands for reasons_
  EventFlags reasons_;
  std::atomic<Duration> quit_began_ = forever;
  std::thread thread_;

  // The thread's own.
  bool agent_has_gone_ = false;
  Duration last_call_ = clock_now();
  Duration idle_since_{};
  Duration grace_{};
};

}  // namespace mpsystem
