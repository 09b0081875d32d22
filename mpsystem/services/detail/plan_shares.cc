#include <algorithm>

#include "mpsystem/services/detail/plan.h"

namespace mpsystem::detail {
namespace {

// Short shares are passed on through other members, which takes fewer messages. Long ones go
// straight to their owners, which takes fewer copies.
constexpr std::size_t longest_relayed_share = 1024;
// In an all-to-all, each share is passed on several times, so that pays only in a large group.
constexpr std::size_t longest_share_relayed_to_all = 256;
constexpr Rank most_members_unrelayed = 16;
constexpr std::size_t shortest_fetched_share = std::size_t{64} << 10U;

}  // namespace

class Plan::Shares {
 public:
  // `counts` is empty if they have `each` bytes. Otherwise `offsets` must outlive this.
  Shares(std::size_t each, Counts counts, std::size_t element_size,
         std::vector<std::size_t>& offsets)
      : each_(each) {
    if (counts.empty()) return;
    offsets.assign(1, 0);
    for (const std::size_t count : counts) offsets.push_back(offsets.back() + count * element_size);
    offsets_ = offsets;
  }
  explicit Shares(std::size_t each) : each_(each) {}

  [[nodiscard]] std::size_t offset(Rank rank) const {
    return offsets_.empty() ? rank * each_ : offsets_[rank];
  }
  // `array` starts with the share of `first`.
  template <typename Span>
  [[nodiscard]] Span of(Range range, Span array, Rank first = 0) const {
    const std::size_t begin = offset(range.first);
    return array.subspan(begin - offset(first), offset(range.first + range.count) - begin);
  }
  template <typename Span>
  [[nodiscard]] Span of(Rank rank, Span array) const {
    return of({rank, 1}, array);
  }

 private:
  std::size_t each_;
  std::span<const std::size_t> offsets_;
};

void Plan::send(Pe to, Bytes data) {
  for_each_piece(data, 1, [&](Bytes piece) { send_piece(to, piece); });
}

void Plan::receive(Pe from, Buffer data) {
  for_each_piece(data, 1, [&](Buffer piece) { receive_piece(from, piece); });
}

// Piece for piece, so that neither PE has to keep much of the other's. Either may be no_rank. As
// both are busy, one copy beats two that overlap, so a neighbour first tries to fetch a long share.
void Plan::swap(Rank to, Bytes out, Rank from, Buffer in) {
  using Action = Step::Action;
  const auto pe_at = [&](Rank rank) {
    return rank == Roster::no_rank ? 0 : roster_->members().pes[rank];
  };
  const auto is_fetched = [&](Rank rank, std::size_t size) {
    return size >= shortest_fetched_share && roster_->shares_memory_with(rank);
  };
  const Pe receiver = pe_at(to);
  const Pe sender = pe_at(from);
  const bool exposes = receiver != 0 && is_fetched(to, out.size());
  const bool fetches = sender != 0 && is_fetched(from, in.size());
  if (exposes) add(Action::expose, receiver, out.data(), nullptr, out.size());
  if (fetches) add(Action::fetch, sender, nullptr, in.data(), in.size());
  if (exposes) add(Action::hear_of_fetch, receiver, nullptr, nullptr, 0);
  for (std::size_t at = 0; at <= std::max(out.size(), in.size()); at += piece_size) {
    if (receiver != 0 && at <= out.size()) {
      add(exposes ? Action::send_unless_fetched : Action::send, receiver, out.data() + at, nullptr,
          std::min(out.size() - at, piece_size));
    }
    if (sender != 0 && at <= in.size()) {
      add(fetches ? Action::receive_unless_fetched : Action::receive, sender, nullptr,
          in.data() + at, std::min(in.size() - at, piece_size));
    }
  }
}

// These two are for a range that this PE leads. `from_first` holds the shares of that range.
void Plan::collect(const Tree& tree, Range range, const Shares& shares, Buffer from_first) {
  if (range.count == 1) return;
  const auto [own, other] = tree.halve(range);
  collect(tree, own, shares, shares.of(own, from_first, range.first));
  receive(tree.leader(other), shares.of(other, from_first, range.first));
}

void Plan::deal(const Tree& tree, Range range, const Shares& shares, Bytes from_first) {
  if (range.count == 1) return;
  const auto [own, other] = tree.halve(range);
  send(tree.leader(other), shares.of(other, from_first, range.first));
  deal(tree, own, shares, shares.of(own, from_first, range.first));
}

// As combine_everywhere, with the halves' shares in place of their combinations.
void Plan::share_within(const Tree& tree, Range range, const Shares& shares, Buffer all) {
  if (range.count == 1) return;
  const auto [own, other] = tree.halve(range);
  share_within(tree, own, shares, all);

  const Rank counterpart = other.first + (tree.own - own.first);
  swap(other.contains(counterpart) ? counterpart : Roster::no_rank, shares.of(own, all),
       std::min(counterpart, other.last()), shares.of(other, all));
  if (tree.own == own.last() && other.count > own.count) {
    swap(other.last(), shares.of(own, all), Roster::no_rank, {});
  }
}

// For a gather or a scatter. If it says no, the members do not all know the total, or that is too
// much to hold. A share is then sent only once its receiver has asked for it, by an empty message.
bool Plan::paces_shares(const Operands& operands, std::size_t share) {
  const std::size_t total = share * roster_->members().pes.size();
  if (is_uneven(operands.kind) || total > most_unpaced) return false;
  pace(total);
  return true;
}

[[gnu::flatten]] void Plan::gather(const Operands& operands, Rank root) {
  const Tree tree = roster_->members().rooted_at(root);
  const Bytes mine = operands.from;
  const bool is_paced = paces_shares(operands, mine.size());
  const bool is_relayed = is_paced && mine.size() <= longest_relayed_share;
  if (tree.own != root) {
    const auto [led, parent] = is_relayed ? tree.own_branch() : Tree::Branch{{0, 1}, tree.root_pe};
    if (!is_paced) receive(parent, {});
    if (led.count == 1) return send(parent, mine);
    const Buffer collected = scratch(led.count * mine.size());
    copy(mine, collected.data());
    collect(tree, led, Shares(mine.size()), collected);
    return send(parent, collected);
  }

  const Buffer all = operands.into;
  const Rank members = tree.all().count;
  const Shares shares(mine.size(), operands.into_counts, operands.element_size, into_offsets_);
  Rank asked = is_paced ? members : 0;
  const auto ask_ahead_of = [&](Rank rank) {
    for (; asked < members && shares.offset(asked) <= shares.offset(rank) + most_unpaced; ++asked) {
      if (asked != root) send(tree.pes[asked], {});
    }
  };
  ask_ahead_of(root == 0 ? 1 : 0);
  copy(mine, shares.of(root, all).data());  // first, as it may lie within `all`
  if (is_relayed) return collect(tree, tree.all(), shares, all);
  for (Rank rank = 0; rank < members; ++rank) {
    if (rank == root) continue;
    ask_ahead_of(rank);
    receive(tree.pes[rank], shares.of(rank, all));
  }
}

[[gnu::flatten]] void Plan::scatter(const Operands& operands, Rank root) {
  const Tree tree = roster_->members().rooted_at(root);
  const Buffer mine = operands.into;
  const bool is_paced = paces_shares(operands, mine.size());
  const bool is_relayed = is_paced && mine.size() <= longest_relayed_share;
  if (tree.own != root) {
    const auto [led, parent] = is_relayed ? tree.own_branch() : Tree::Branch{{0, 1}, tree.root_pe};
    if (!is_paced) send(parent, {});
    if (led.count == 1) return receive(parent, mine);
    const Buffer dealt = scratch(led.count * mine.size());
    receive(parent, dealt);
    deal(tree, led, Shares(mine.size()), dealt);
    return copy(dealt.first(mine.size()), mine.data());
  }

  const Bytes all = operands.from;
  const Shares shares(mine.size(), operands.from_counts, operands.element_size, from_offsets_);
  if (is_relayed) deal(tree, tree.all(), shares, all);
  for (Rank rank = 0; !is_relayed && rank < tree.all().count; ++rank) {
    if (rank == root) continue;
    if (!is_paced) receive(tree.pes[rank], {});
    send(tree.pes[rank], shares.of(rank, all));
  }
  copy(shares.of(root, all), mine.data());  // last, as that may lie within `all`
}

[[gnu::flatten]] void Plan::all_gather(const Operands& operands) {
  const Tree tree = roster_->members();
  const Buffer all = operands.into;
  const Shares shares(operands.from.size(), operands.into_counts, operands.element_size,
                      into_offsets_);
  copy(operands.from, shares.of(tree.own, all).data());
  if (!roster_->has_two_levels()) return share_within(tree, tree.all(), shares, all);
  if (all.size() >= piece_size) {
    for (Rank rank = 0; rank < tree.all().count; ++rank) broadcast(shares.of(rank, all), rank);
    return;
  }
  const auto [led, parent] = tree.own_branch();
  collect(tree, led, shares, shares.of(led, all));
  if (parent != 0) send(parent, shares.of(led, all));
  spread_by_host(0, all);
}

[[gnu::flatten]] void Plan::all_to_all(const Operands& operands) {
  const Tree tree = roster_->members();
  const Rank members = tree.all().count;
  const Bytes out = operands.from;
  const Buffer in = operands.into;
  const std::size_t each = in.size() / members;
  const Shares outgoing(each, operands.from_counts, operands.element_size, from_offsets_);
  const Shares incoming(each, operands.into_counts, operands.element_size, into_offsets_);
  const auto ahead = [&](Rank distance) { return tree.ahead(distance); };
  const auto behind = [&](Rank distance) { return ahead(members - distance); };

  if (!is_uneven(operands.kind) && members > most_members_unrelayed &&
      in.size() <= members * longest_share_relayed_to_all) {
    relay_to_all(out, in);
  } else if (std::max(out.size(), in.size()) < shortest_fetched_share) {
    for (Rank distance = 1; distance < members; ++distance) {
      send(tree.pes[ahead(distance)], outgoing.of(ahead(distance), out));
    }
    for (Rank distance = 1; distance < members; ++distance) {
      receive(tree.pes[behind(distance)], incoming.of(behind(distance), in));
    }
  } else {
    for (Rank distance = 1; distance < members; ++distance) {
      swap(ahead(distance), outgoing.of(ahead(distance), out), behind(distance),
           incoming.of(behind(distance), in));
    }
  }
  copy(outgoing.of(tree.own, out), incoming.of(tree.own, in).data());
}

// Bruck's method. A share that has a distance to go takes one hop for each bit of that distance.
// Between hops it rests in the place of `in` where the share that goes as far to this PE will end.
void Plan::relay_to_all(Bytes out, Buffer in) {
  const Tree tree = roster_->members();
  const Rank members = tree.all().count;
  const std::size_t size = in.size() / members;
  const Shares shares(size);
  const auto ahead = [&](Rank distance) { return tree.ahead(distance); };
  const auto resting_place = [&](Rank distance) {
    return shares.of(ahead(members - distance), in);
  };
  const Buffer packed = scratch(in.size());
  for (Rank hop = 1; hop < members; hop *= 2) {
    const auto for_each_traveller = [&](auto visit) {
      std::size_t at = 0;
      for (Rank distance = hop; distance < members; distance = (distance + 1) | hop, at += size) {
        visit(distance, packed.subspan(at, size));
      }
      return packed.first(at);
    };
    const Buffer message = for_each_traveller([&](Rank distance, Buffer place) {
      const bool is_first_hop = distance % hop == 0;
      copy(is_first_hop ? shares.of(ahead(distance), out) : resting_place(distance), place.data());
    });
    send(tree.pes[ahead(hop)], message);
    receive(tree.pes[ahead(members - hop)], message);
    for_each_traveller(
        [&](Rank distance, Buffer place) { copy(place, resting_place(distance).data()); });
  }
}

}  // namespace mpsystem::detail
