// What one PE knows about the end of the job and about PEs that have left it.
#pragma once

#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <string_view>

#include "mpsystem/traffic/terms.h"

namespace mpsystem::detail {

class Departures {
 public:
  explicit Departures(Pe this_pe) : this_pe_(this_pe) {}

  void note_ending(const Ending& ending) { ending_ = ending; }
  void note_departure(Pe sender, std::uint64_t collectives_finished);

  [[nodiscard]] bool job_ending() const { return ending_.sender != 0; }

  // Each of these throws Interrupted, naming `waiter`, if the job is ending.
  void require_job(std::string_view waiter) const;
  // Also if `pe` has quit. All that it sent was taken in before it said so.
  void require_pe(Pe pe, std::string_view waiter) const;
  // Also if any PE quit before finishing the collective of this number, counted from 1. So every
  // PE gives up, and not only the neighbours of the one that is missing.
  void require_collective(std::uint64_t number, std::string_view waiter) const;

 private:
  [[noreturn]] void interrupt(std::string_view waiter, const std::string& cause) const;

  Pe this_pe_;
  Ending ending_;
  std::set<Pe> gone_;
  Pe earliest_gone_ = 0;
  std::uint64_t fewest_collectives_ = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace mpsystem::detail
