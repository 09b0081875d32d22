#include "mpsystem/services/detail/plan.h"

namespace mpsystem::detail {
namespace {

constexpr std::size_t cost_of_a_step = 1024;  // so that empty steps count too
// Above this size, the bytes that cross between hosts matter more than the number of steps.
constexpr std::size_t longest_short_reduction = 8192;

}  // namespace

[[gnu::flatten]] void Plan::make(const Roster& roster, const Operands& operands) {
  roster_ = &roster;
  steps_.clear();
  const Rank root = operands.root == 0 ? 0 : roster.rank_of(operands.root);

  switch (operands.kind) {
    case CollectiveKind::barrier:
    case CollectiveKind::measure_links:
      return meet();
    case CollectiveKind::broadcast:
      return broadcast(operands.into, root);
    case CollectiveKind::reduce:
      return reduce(operands.into, operands.element_size, root, true);
    case CollectiveKind::all_reduce:
    case CollectiveKind::quiesce:
      return all_reduce(operands.into, operands.element_size);
    case CollectiveKind::gather:
    case CollectiveKind::uneven_gather:
      return gather(operands, root);
    case CollectiveKind::scatter:
    case CollectiveKind::uneven_scatter:
      return scatter(operands, root);
    case CollectiveKind::all_gather:
    case CollectiveKind::uneven_all_gather:
      return all_gather(operands);
    case CollectiveKind::all_to_all:
    case CollectiveKind::uneven_all_to_all:
      return all_to_all(operands);
  }
}

void Plan::combine_with(Pe from, const Halves& halves, Bytes ours, Buffer result) {
  if (ours.empty()) return receive_piece(from, {});
  add(halves.own_is_left() ? Step::Action::combine_after : Step::Action::combine_before, from,
      ours.data(), result.data(), ours.size());
}

// Steps point into it, so a plan asks for it once.
Buffer Plan::scratch(std::size_t size) {
  if (scratch_.size() < size) scratch_.resize(size);
  return {scratch_.data(), size};
}

// No member gets past this before every member has come to it.
void Plan::meet() {
  if (!roster_->has_two_levels()) {
    const Tree members = roster_->members();
    return combine_everywhere(members, members.all(), {});
  }
  const Tree neighbours = roster_->neighbours(0);
  combine_towards_root(neighbours, {}, {});
  if (const Tree hosts = roster_->hosts(0); neighbours.own == neighbours.root) {
    combine_everywhere(hosts, hosts.all(), {});
  }
  spread(neighbours, {});
}

// Comes before each step in which data flows one way. Nothing else keeps the senders from running
// ahead, and a PE that waits for one of them keeps all that the others send. Every member gives the
// same `size`, so all meet at the same steps.
void Plan::pace(std::size_t size) {
  std::size_t& unpaced = roster_->record().unpaced;
  if (unpaced >= most_unpaced) {
    meet();
    unpaced = 0;
  }
  unpaced += size + cost_of_a_step;
}

void Plan::spread(const Tree& tree, Buffer piece) {
  auto [led, parent] = tree.own_branch();
  if (parent != 0) receive_piece(parent, piece);
  while (led.count > 1) {
    const auto [own, other] = tree.halve(led);
    send_piece(tree.leader(other), piece);
    led = own;
  }
}

// It crosses to each host once.
void Plan::spread_by_host(Rank root, Buffer piece) {
  if (!roster_->has_two_levels()) return spread(roster_->members().rooted_at(root), piece);
  const Tree neighbours = roster_->neighbours(root);
  if (neighbours.own == neighbours.root) spread(roster_->hosts(root), piece);
  spread(neighbours, piece);
}

// Returns where the combination of `range`, which this PE leads, will be: `piece` or `result`.
Bytes Plan::combine_range(const Tree& tree, Range range, Bytes piece, Buffer result) {
  if (range.count == 1) return piece;
  const Halves halves = tree.halve(range);
  combine_with(tree.leader(halves.other), halves, combine_range(tree, halves.own, piece, result),
               result);
  return result;
}

void Plan::combine_towards_root(const Tree& tree, Bytes piece, Buffer result) {
  const auto [led, parent] = tree.own_branch();
  const Bytes combined = combine_range(tree, led, piece, result);
  if (parent != 0) send_piece(parent, combined);
}

// Each half combines its own data, and then each PE swaps with its counterpart in the other half.
// Where one half is longer, its last PE hears from the last of the shorter one.
void Plan::combine_everywhere(const Tree& tree, Range range, Buffer piece) {
  if (range.count == 1) return;
  const Halves halves = tree.halve(range);
  const auto [own, other] = halves;
  combine_everywhere(tree, own, piece);

  const Rank counterpart = other.first + (tree.own - own.first);
  if (other.contains(counterpart)) send_piece(tree.pes[counterpart], piece);
  if (tree.own == own.last() && other.count > own.count) send_piece(tree.pes[other.last()], piece);
  combine_with(tree.pes[std::min(counterpart, other.last())], halves, piece, piece);
}

void Plan::broadcast(Buffer data, Rank root) {
  for_each_piece(data, 1, [&](Buffer piece) {
    pace(piece.size());
    spread_by_host(root, piece);
  });
}

// The tree takes no account of hosts, so that the grouping of the operands cannot depend on them.
void Plan::reduce(Buffer data, std::size_t element_size, Rank root, bool keeps_data) {
  const Tree tree = roster_->members().rooted_at(root);
  const bool needs_scratch = keeps_data && tree.own != root && tree.own_branch().led.count > 1;
  const Buffer spare =
      scratch(needs_scratch ? std::min(data.size(), std::max(piece_size, element_size)) : 0);
  for_each_piece(data, element_size, [&](Buffer piece) {
    pace(piece.size());
    combine_towards_root(tree, piece, needs_scratch ? spare.first(piece.size()) : piece);
  });
}

void Plan::all_reduce(Buffer data, std::size_t element_size) {
  if (roster_->has_two_levels() && data.size() > longest_short_reduction) {
    reduce(data, element_size, 0, false);
    return broadcast(data, 0);
  }
  const Tree members = roster_->members();
  for_each_piece(data, element_size,
                 [&](Buffer piece) { combine_everywhere(members, members.all(), piece); });
}

}  // namespace mpsystem::detail
