#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "mpsystem/transport.h"

namespace mpsystem {

// The cues of sync and shutdown, as a state machine that moves no bytes and never waits.
//
//   sync:      each worker --ready--> main PE --go--> each worker
//   shutdown:  main PE --end--> each worker --quitting--> main PE
//
// A worker that fails sends its one `quitting` early, with its error. So the main PE has heard
// every error by the time it has heard from everyone.
class Handshake {
 public:
  Handshake(Pe self, Pe pe_count, std::function<void(const Cue&)> send);

  // This PE has reached sync, or will never reach it and must not hold the others up.
  void arrive();
  [[nodiscard]] bool synced() const { return go_ || ending_; }

  // For a life that began after the job had, which sync neither waits for nor holds up.
  void skip_sync() { arrived_ = go_ = true; }

  // A worker that is lost owes no cue. Its next life owes only `quitting`.
  void note_loss(Pe worker);
  void note_return(Pe worker);

  // Returns whether the runtime is owed a notice for it.
  bool on_cue(const Cue& cue);

  // On the main PE, tells every worker to quit. On a worker, answers that or reports `error`.
  // Only the first call sends.
  void announce_quit(int error);

  // The job cannot go on, so undelivered messages no longer matter.
  [[nodiscard]] bool ending() const { return ending_; }
  // The main PE has quit.
  [[nodiscard]] bool ended() const { return ended_; }
  // This PE has sent and received its last cue of shutdown, and may join the counting barrier.
  [[nodiscard]] bool agreed() const { return announced_ && ended_ && unanswered_ == 0; }

  // The watchdog's thread may call these two.
  [[nodiscard]] int first_error() const { return first_error_.load(); }
  [[nodiscard]] bool awaits_answer_from(Pe pe) const;

 private:
  [[nodiscard]] bool is_main() const { return self_ == main_pe; }
  void note_error(int error);
  void note_ready(Pe worker);
  void release_if_all_arrived();
  void tell_workers(Cue::Kind kind, int error);

  Pe self_;
  Pe pe_count_;
  std::function<void(const Cue&)> send_;
  std::vector<std::atomic<bool>> quitting_;  // by PE number, on the main PE only
  std::vector<bool> is_ready_;               // likewise
  Pe ready_ = 0;
  Pe unanswered_;
  bool arrived_ = false;
  bool go_ = false;
  bool announced_ = false;
  bool ending_ = false;
  bool ended_ = false;
  std::atomic<int> first_error_ = 0;
};

}  // namespace mpsystem
