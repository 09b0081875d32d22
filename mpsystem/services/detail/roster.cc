#include "mpsystem/services/detail/roster.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "mpsystem/base/pe_number.h"
#include "mpsystem/error.h"
#include "mpsystem/services/detail/scramble.h"
#include "mpsystem/traffic/traffic.h"

namespace mpsystem::detail {
namespace {

// A group is of its members' present lives.
GroupId id_of(std::span<const Pe> members, std::uint32_t tag, const Links& links) {
  GroupId id = scramble(std::uint64_t{members.size()} << 32U | tag);
  for (const Pe pe : members) {
    id = scramble(id + (std::uint64_t{links.as_told(pe).incarnation} << 32U | pe));
  }
  return id == whole_job ? 1 : id;
}

}  // namespace

Roster::Roster(Engine& engine) : members_(engine.pe_count()) {
  std::iota(members_.begin(), members_.end(), main_pe);
  locate(engine.info());
  record_ = engine.with_traffic(
      [](Traffic& traffic) { return &traffic.roll_call().log().group(whole_job); });
}

Roster::Roster(Engine& engine, std::span<const Pe> members, std::uint32_t tag)
    : members_(members.begin(), members.end()) {
  locate(engine.info());
  record_ = engine.with_traffic([&](Traffic& traffic) {
    GroupRecord& record = traffic.roll_call().log().group(id_of(members, tag, traffic.links()));
    record.tag = tag;
    const auto lost =
        std::ranges::find_if_not(members, [&](Pe pe) { return traffic.links().is_as_told(pe); });
    if (lost != members.end()) {
      record.lost_member = *lost;
    } else if (engine.this_pe() == main_pe || engine.info().peer_opcode) {
      record.members = members_;
    }
    return &record;
  });
}

void Roster::locate(const JobInfo& job) {
  const auto refuse = [&](const std::string& cause) {
    throw Error(job.this_pe, "group: " + cause);
  };
  std::map<std::uint32_t, Place> next_on_host;
  for (Rank rank = 0; rank < members_.size(); ++rank) {
    const Pe pe = members_[rank];
    if (!is_pe(pe, job.pe_count)) refuse(no_such_pe(pe, job.pe_count));
    ranks_.emplace_back(pe, rank);
    const std::uint32_t host = job.hosts[pe - 1];
    const auto [next, is_first] =
        next_on_host.try_emplace(host, Place{static_cast<Rank>(first_on_host_.size()), 0});
    if (is_first) first_on_host_.push_back(pe);
    places_.push_back({next->second.host, next->second.on_host++});
    if (host == job.hosts[job.this_pe - 1]) neighbours_.push_back(pe);
  }
  shared_memory_ = job.shared_memory;
  std::ranges::sort(ranks_);
  const auto twice = std::ranges::adjacent_find(ranks_, {}, &std::pair<Pe, Rank>::first);
  if (twice != ranks_.end()) refuse("PE " + std::to_string(twice->first) + " is named twice");
  own_ = rank_of(job.this_pe);
  if (own_ == no_rank) refuse("this PE is not one of the members");
}

Rank Roster::search_for(Pe pe) const {
  const auto found = std::ranges::lower_bound(ranks_, pe, {}, &std::pair<Pe, Rank>::first);
  return found != ranks_.end() && found->first == pe ? found->second : no_rank;
}

Tree Roster::neighbours(Rank root) const {
  const bool is_here = places_[root].host == places_[own_].host;
  return {neighbours_, places_[own_].on_host, is_here ? places_[root].on_host : 0};
}

}  // namespace mpsystem::detail
