// The seam between the engine and whatever runs the PEs: MPI, threads, a user's Bootstrap or a
// simulation.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/base/life.h"
#include "mpsystem/launcher/launcher.h"
#include "mpsystem/transport.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem {

// What one PE tells another at the counting barrier, which adds these up per receiver.
struct Tally {
  std::uint64_t frames = 0;
  std::uint64_t status = 0;  // 0 from all but the main PE
};

struct Membership {
  JobInfo info;                                        // all but the opcodes
  std::vector<std::unique_ptr<Transport>> transports;  // as Traffic takes them
  // Why they must not be used between calls, by another thread. Empty if they may.
  std::string bars_helper;
  // If the job survives its workers: every PE, as of this life's start. Pacing::news has the rest.
  std::vector<Life> roster;
  Duration time_to_hear_of_loss{};  // quit waits at least this long for a worker
};

// For a failure once the other PEs may have gone on, as this one has no way to tell them.
[[noreturn]] inline void abort_start(Pe pe, const std::exception& failure) {
  abort_job(Diagnostic(pe) << "aborting the job: start failed: " << failure.what());
}

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // Sets `pacing`, whose event count must live as long as the Backend. May wait for the other PEs.
  virtual Membership join(Port& port, Pacing& pacing) = 0;

  // The counting barrier. `for_each_pe[0]` is for PE 1, and stays valid until the barrier is done.
  virtual void begin_tally(std::span<const Tally> for_each_pe) = 0;
  // The sum for this PE, once every PE has begun. Never waits.
  virtual std::optional<Tally> test_tally() = 0;
  // Whether the event count is notified of that, so that waiting for it needs no naps.
  [[nodiscard]] virtual bool notifies_of_tally() const { return false; }

  // These three are for a job that survives its workers. The main PE calls the first as it quits.
  virtual void close_to_new_lives() {}
  // After a yes, every life that will ever join is in Pacing::news, or has been taken from it.
  [[nodiscard]] virtual bool is_closed_to_new_lives() const { return true; }
  // Once test_tally has given a sum: its frames, by the PE number of their sender. One that has
  // been lost may be missing from them.
  [[nodiscard]] virtual std::span<const std::uint64_t> tally_by_sender() const { return {}; }

  // Hands every PE's blob to `consume` on the main PE, in order, and passes over PEs that are lost.
  // The transports are gone by now.
  virtual void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) = 0;

  virtual void leave() = 0;

  // Whether this PE is its process, so that `exit` is the PE's doing.
  [[nodiscard]] virtual bool is_process() const { return false; }
  // After join: the connection on which mprun asks about this PE, or none.
  virtual os::FileDescriptor connect_to_agent() {
    return is_process() ? launcher::connect(launcher::verb::monitor) : os::FileDescriptor();
  }
};

}  // namespace mpsystem
