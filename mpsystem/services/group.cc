#include "mpsystem/services/group.h"

#include <utility>

#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {

Group::Group(Dispatcher& job, std::span<const Pe> members, std::uint32_t tag)
    : job_(&job),
      roster_(std::make_unique<detail::Roster>(detail::Exchange::of(job).engine(), members, tag)) {}

Group::Group(Group&& other) noexcept
    : job_(std::exchange(other.job_, nullptr)), roster_(std::move(other.roster_)) {}

Group& Group::operator=(Group&& other) noexcept {
  job_ = std::exchange(other.job_, nullptr);
  roster_ = std::move(other.roster_);
  return *this;
}

Group::~Group() = default;

const detail::Roster& Group::roster() const {
  if (!roster_) detail::refuse_moved_group();
  return *roster_;
}

std::span<const Pe> Group::members() const { return roster().members().pes; }

std::size_t Group::index() const { return roster().members().own; }

}  // namespace mpsystem
