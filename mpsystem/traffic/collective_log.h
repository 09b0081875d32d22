#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "mpsystem/base/pe_set.h"
#include "mpsystem/traffic/collective_call.h"

namespace mpsystem {

// It outlasts the Group, so that one that is made again goes on with the same numbers. Only the
// services' thread changes the fields above `askers`, so that thread may read them without the
// turn.
struct GroupRecord {
  GroupId id = whole_job;
  std::uint32_t tag = 0;
  std::uint64_t begun = 0;
  std::uint64_t last_finished = 0;
  std::size_t unpaced = 0;  // bytes since Plan::pace last held the members together
  std::optional<Report> failure{};
  PeSet askers{};  // they are told of a failure
  // Kept only on the main PE, for its roll call, and where members may be lost.
  std::vector<Pe> members{};
  Pe lost_member = 0;

  [[nodiscard]] bool has_failed_by(std::uint64_t number) const {
    return failure && failure->call.number <= number;
  }
  // Such as "collective 3" or "collective 3 of the group with tag 7".
  [[nodiscard]] std::string name_of(std::uint64_t number) const;
};

// The collectives that this PE has called. The services run them. The engine keeps this log, so
// that it can speak for the PE from any call, and for a status line.
class CollectiveLog {
 public:
  struct UnderWay {
    CollectiveCall call;
    Pe awaited = 0;
    unsigned alarms = 0;  // since it began to wait for that PE
  };

  GroupRecord& group(GroupId id) { return groups_.try_emplace(id, GroupRecord{id}).first->second; }
  [[nodiscard]] const std::map<GroupId, GroupRecord>& groups() const { return groups_; }
  void note_loss(Pe pe);
  std::vector<UnderWay>& under_way() { return under_way_; }
  std::vector<UnderWay>::iterator find(const CollectiveCall& call);

  // The call's number is then `group.begun`.
  void begin(GroupRecord& group, Signature signature) {
    const std::uint64_t number = group.begun + 1;
    if (history_.empty() || history_.back().group != group.id ||
        history_.back().signature != signature) {
      remember({group.id, number, signature});
    }
    under_way_.emplace_back().call = {group.id, number, signature};
    group.begun = number;
  }
  void end(GroupRecord& group, const CollectiveCall& call, bool finished) {
    under_way_.erase(under_way_.size() == 1 ? under_way_.begin() : find(call));
    if (finished) group.last_finished = std::max(group.last_finished, call.number);
  }

  // Of a call that has been begun. It is not known if that was long ago.
  [[nodiscard]] Signature signature_of(GroupId group, std::uint64_t number) const;
  // Whether this PE will do no more for any of the group's collectives up to this one.
  [[nodiscard]] bool is_past(const GroupRecord& group, std::uint64_t number) const;

  // For a status line. Empty if none is under way.
  [[nodiscard]] std::string describe() const;

 private:
  void remember(const CollectiveCall& call);

  std::map<GroupId, GroupRecord> groups_;
  std::vector<UnderWay> under_way_;  // the oldest first
  // The latest calls, each standing also for those straight after it that were the same.
  std::vector<CollectiveCall> history_;
};

}  // namespace mpsystem
