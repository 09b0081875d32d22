#pragma once

#include <vector>

#include "mpsystem/engine/engine.h"
#include "mpsystem/services/detail/halving.h"
#include "mpsystem/traffic/collective_log.h"

namespace mpsystem::detail {

// The members of a group, and how they lie on the hosts.
class Roster {
 public:
  explicit Roster(Engine& engine);  // of the whole job
  // Throws Error unless these are different PEs, and this one is among them.
  Roster(Engine& engine, std::span<const Pe> members, std::uint32_t tag);

  [[nodiscard]] GroupRecord& record() const { return *record_; }
  static constexpr Rank no_rank = ~Rank{0};
  [[nodiscard]] Rank rank_of(Pe pe) const {
    return pe - 1 < members_.size() && members_[pe - 1] == pe ? pe - 1 : search_for(pe);
  }

  [[nodiscard]] Tree members() const { return {members_, own_}; }
  // Those on this PE's host. Its root is `root` if that is one of them.
  [[nodiscard]] Tree neighbours(Rank root) const;
  // One for each host: `root` on its own, and elsewhere the first. This PE counts as its host's.
  [[nodiscard]] Tree hosts(Rank root) const {
    return {first_on_host_, places_[own_].host, places_[root].host, members_[root]};
  }
  [[nodiscard]] bool shares_memory_with(Rank rank) const {
    return shared_memory_ && places_[rank].host == places_[own_].host;
  }
  // Whether some messages between members cross hosts and some do not.
  [[nodiscard]] bool has_two_levels() const {
    return first_on_host_.size() > 1 && first_on_host_.size() < members_.size();
  }

 private:
  struct Place {
    Rank host;
    Rank on_host;
  };

  void locate(const JobInfo& job);
  [[nodiscard]] Rank search_for(Pe pe) const;

  std::vector<Pe> members_;
  std::vector<std::pair<Pe, Rank>> ranks_;  // sorted
  std::vector<Place> places_;               // by rank
  std::vector<Pe> first_on_host_;
  std::vector<Pe> neighbours_;
  Rank own_ = 0;
  bool shared_memory_ = false;
  GroupRecord* record_ = nullptr;
};

}  // namespace mpsystem::detail
