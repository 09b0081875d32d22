// The PEs that take part in a collective or in termination detection.
#pragma once

#include <memory>
#include <span>

#include "mpsystem/services/dispatcher.h"

namespace mpsystem {
namespace detail {
class Roster;
}

// Some PEs of a job, in an order. Groups may overlap, and each has its own series of collectives.
class MPSYSTEM_API Group {
 public:
  // Sends nothing. Each member gives the same PEs in the same order, itself among them. `tag` tells
  // apart groups that have the same PEs; two with the same tag as well are one and the same.
  Group(Dispatcher& job, std::span<const Pe> members, std::uint32_t tag = 0);
  Group(Group&& other) noexcept;
  Group& operator=(Group&& other) noexcept;
  // What was begun in it goes on.
  ~Group();

  [[nodiscard]] std::span<const Pe> members() const;
  // This PE's place in members().
  [[nodiscard]] std::size_t index() const;

 private:
  friend class Scope;

  [[nodiscard]] const detail::Roster& roster() const;

  Dispatcher* job_;
  std::unique_ptr<detail::Roster> roster_;
};

// A parameter that takes a group, or a job to mean all its PEs in their order.
class Scope {
 public:
  // NOLINTBEGIN(*-explicit-*)
  Scope(Dispatcher& job) : job_(&job) {}
  Scope(const Group& group) : job_(group.job_), roster_(group.roster_.get()) {}
  // NOLINTEND(*-explicit-*)

 private:
  friend class detail::Exchange;

  Dispatcher* job_;  // null for a group that has been moved from
  const detail::Roster* roster_ = nullptr;
};

}  // namespace mpsystem
