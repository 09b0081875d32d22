// The seam between the protocol and whatever runs the PEs: MPI, threads or a simulation.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mpsystem/core/transport.h"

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
};

class Bootstrap {
 public:
  Bootstrap() = default;
  Bootstrap(const Bootstrap&) = delete;
  Bootstrap& operator=(const Bootstrap&) = delete;
  virtual ~Bootstrap() = default;

  // Sets context.pacing, whose event count must live as long as the Bootstrap. May wait for the
  // other PEs.
  virtual Membership join(Context& context) = 0;

  // The counting barrier. `for_each_pe[0]` is for PE 1, and stays valid until the barrier is done.
  virtual void begin_tally(std::span<const Tally> for_each_pe) = 0;
  // The sum for this PE, once every PE has begun. Never waits.
  virtual std::optional<Tally> test_tally() = 0;

  // Hands every PE's blob to `consume` on the main PE, in order. The transports are gone by now.
  virtual void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) = 0;

  virtual void leave() = 0;

  // Whether this PE is its process, so that `exit` is the PE's doing.
  [[nodiscard]] virtual bool is_process() const { return false; }
};

}  // namespace mpsystem
