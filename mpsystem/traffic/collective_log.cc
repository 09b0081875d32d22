#include "mpsystem/traffic/collective_log.h"

#include <algorithm>

namespace mpsystem {
namespace {

constexpr std::ptrdiff_t calls_remembered = 2048;
constexpr std::size_t most_described = 4;

}  // namespace

std::string GroupRecord::name_of(std::uint64_t number) const {
  const std::string name = "collective " + std::to_string(number);
  return id == whole_job ? name : name + " of the group with tag " + std::to_string(tag);
}

std::vector<CollectiveLog::UnderWay>::iterator CollectiveLog::find(const CollectiveCall& call) {
  const auto found = std::ranges::find_if(
      under_way_, [&](const UnderWay& each) { return each.call.is_for_same_collective(call); });
  MPSYSTEM_ASSERT(found != under_way_.end());
  return found;
}

void CollectiveLog::note_loss(Pe pe) {
  group(whole_job);
  for (auto& [id, record] : groups_) {
    if (record.askers.contains(pe)) record.askers.erase(pe);
    if (record.lost_member != 0) continue;
    if (id != whole_job && std::ranges::count(record.members, pe) == 0) continue;
    record.lost_member = pe;
    record.members = std::vector<Pe>();
  }
}

void CollectiveLog::remember(const CollectiveCall& call) {
  if (std::ssize(history_) == 2 * calls_remembered) {
    history_.erase(history_.begin(), history_.begin() + calls_remembered);
  }
  history_.push_back(call);
}

Signature CollectiveLog::signature_of(GroupId group, std::uint64_t number) const {
  for (const UnderWay& each : under_way_) {
    if (each.call.is_for_same_collective({group, number})) return each.call.signature;
  }
  const auto found = std::find_if(history_.rbegin(), history_.rend(), [&](const auto& call) {
    return call.group == group && call.number <= number;
  });
  return found != history_.rend() ? found->signature : Signature();
}

bool CollectiveLog::is_past(const GroupRecord& group, std::uint64_t number) const {
  return (group.begun >= number || group.failure) &&
         std::ranges::none_of(under_way_, [&](const UnderWay& each) {
           return each.call.group == group.id && each.call.number <= number;
         });
}

std::string CollectiveLog::describe() const {
  std::string text;
  for (std::size_t index = 0; index < std::min(under_way_.size(), most_described); ++index) {
    const auto& [call, awaited, alarms] = under_way_[index];
    text += "; " + groups_.at(call.group).name_of(call.number) + " (" +
            call.signature.name_and_root() + ") ";
    text += awaited != 0 ? "waits for PE " + std::to_string(awaited) : "has not been tested";
  }
  if (under_way_.size() <= most_described) return text;
  return text + "; and " + std::to_string(under_way_.size() - most_described) + " more collectives";
}

}  // namespace mpsystem
