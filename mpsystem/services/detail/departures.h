// What one PE knows about the end of the job and about PEs that have left it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "mpsystem/base/life.h"
#include "mpsystem/base/pe_set.h"
#include "mpsystem/services/dispatcher.h"
#include "mpsystem/traffic/terms.h"

namespace mpsystem::detail {

std::string has_quit(Pe pe);
std::string is_lost(Pe pe);
Interrupted interruption(Pe this_pe, std::string_view waiter, const std::string& cause);

class Departures {
 public:
  explicit Departures(Pe this_pe) : this_pe_(this_pe) {}

  void note_ending(const Ending& ending) { ending_ = ending; }
  void note_departure(Pe pe) {
    if (!is_gone(pe)) gone_.insert(pe);
  }

  // All that earlier lives sent was taken in before this.
  void note_change(Pe pe, const Standing& standing) {
    lives_[pe] = standing;
    if (is_gone(pe)) gone_.erase(pe);
    ++changes_;
  }

  [[nodiscard]] std::uint64_t changes() const { return changes_; }
  [[nodiscard]] Standing standing_of(Pe pe) const {
    const auto found = lives_.find(pe);
    return found != lives_.end() ? found->second : Standing{};
  }
  [[nodiscard]] bool job_ending() const { return ending_.sender != 0; }
  [[nodiscard]] Interrupted for_ending(std::string_view waiter) const;
  // Only the main PE hears of that unasked. All that `pe` sent was taken in before.
  [[nodiscard]] bool is_gone(Pe pe) const { return gone_.contains(pe); }

  // Each of these throws Interrupted, naming `waiter`, if the job is ending.
  void require_job(std::string_view waiter) const;
  // Also if `pe` is gone.
  void require_pe(Pe pe, std::string_view waiter) const;

 private:
  Pe this_pe_;
  Ending ending_;
  PeSet gone_;
  std::map<Pe, Standing> lives_;
  std::uint64_t changes_ = 0;
};

}  // namespace mpsystem::detail
