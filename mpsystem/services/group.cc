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

std::span<const Pe> Group::members() const { return roster_->members().pes; }

std::size_t Group::index() const { return roster_->members().own; }

}  // namespace mpsystem
