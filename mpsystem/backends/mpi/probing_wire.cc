#include "mpsystem/backends/mpi/probing_wire.h"

#include <algorithm>

namespace mpsystem::mpi {

net::Wire::Handle ProbingWire::receive(Pe from, net::Tag tag, Buffer into) {
  if (from != net::any_pe) return MpiWire::receive(from, tag, into);
  auto held = std::ranges::find(held_, false, &Held::in_use);
  if (held == held_.end()) held = held_.emplace(held);
  *held = {.in_use = true, .tag = tag, .into = into};
  return first_held + static_cast<Handle>(held - held_.begin());
}

// Frames keep their order because a tag's receives are tested oldest first.
std::optional<net::Completion> ProbingWire::test(Handle handle) {
  if (handle < first_held) return MpiWire::test(handle);
  Held& held = held_[handle - first_held];
  if (!held.posted) {
    const std::optional<Pe> sender = probe(held.tag);
    if (!sender) return std::nullopt;
    held.posted = MpiWire::receive(*sender, held.tag, held.into);
  }
  const std::optional<net::Completion> completion = MpiWire::test(*held.posted);
  if (completion) held = {};
  return completion;
}

void ProbingWire::cancel(Handle handle) noexcept {
  if (handle < first_held) return MpiWire::cancel(handle);
  Held& held = held_[handle - first_held];
  if (held.posted) MpiWire::cancel(*held.posted);
  held = {};
}

}  // namespace mpsystem::mpi
