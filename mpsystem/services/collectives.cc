#include "mpsystem/services/collectives.h"

#include <algorithm>

#include "mpsystem/services/detail/collective.h"

namespace mpsystem::detail {
namespace {

// The last piece is always a short one, if need be empty, so that any two different sizes differ
// in some piece and are found out.
template <typename Span, typename Visit>
void for_each_piece(Span data, std::size_t element_size, Visit visit) {
  if (data.size() >= piece_size) {
    const std::size_t full = (piece_size + element_size - 1) / element_size * element_size;
    for (; data.size() >= full; data = data.subspan(full)) visit(data.first(full));
  }
  visit(data);
}

void check_root(const Collective& collective, Pe root) {
  if (!collective.everyone().contains(root)) {
    collective.fail("there is no PE " + std::to_string(root) + " to be the root");
  }
}

void spread_from_root(Collective& collective, Buffer data, Pe root) {
  const Pe me = collective.this_pe();
  for (PeRange range = collective.everyone(); range.count > 1;) {
    const auto [own, other] = halve(range, me);
    if (me == range.leader(root)) {
      collective.send(other.leader(root), data);
    } else if (me == own.leader(root)) {
      collective.receive(other.leader(root), data);
    }
    range = own;
  }
}

// Returns the combination of `range` on its leader: `data` itself, or else in `partial`.
Bytes combine_at_leader(Collective& collective, PeRange range, Pe root, Bytes data, Buffer partial,
                        const Reduction& reduction) {
  if (range.count == 1) return data;
  const Pe me = collective.this_pe();
  const Halves halves = halve(range, me);
  const Bytes ours = combine_at_leader(collective, halves.own, root, data, partial, reduction);
  if (me == range.leader(root)) {
    collective.combine_with(halves.other.leader(root), halves, ours, partial, reduction);
  } else if (me == halves.own.leader(root)) {
    collective.send(halves.other.leader(root), ours);
  }
  return partial;
}

// The largest range of the tree that `pe` leads.
PeRange range_led_by(Pe pe, PeRange range, Pe root) {
  while (range.leader(root) != pe) range = halve(range, pe).own;
  return range;
}

// `shares` has room for all of `range`, which this PE leads, and holds this PE's share.
void collect_shares(Collective& collective, PeRange range, Pe root, Buffer shares) {
  if (range.count == 1) return;
  const std::size_t share_size = shares.size() / range.count;
  const auto shares_of = [&](PeRange half) {
    return shares.subspan((half.first - range.first) * share_size, half.count * share_size);
  };
  const Halves halves = halve(range, collective.this_pe());
  collect_shares(collective, halves.own, root, shares_of(halves.own));
  for_each_piece(shares_of(halves.other), 1,
                 [&](Buffer piece) { collective.receive(halves.other.leader(root), piece); });
}

// The leader of the smallest range that holds `pe` and is led by another.
Pe parent_of(Pe pe, PeRange range, Pe root) {
  Pe parent = 0;
  for (; range.leader(root) != pe; range = halve(range, pe).own) parent = range.leader(root);
  return parent;
}

}  // namespace

void broadcast_bytes(Dispatcher& job, Buffer data, Pe root) {
  Collective collective(Exchange::of(job), opcodes::broadcast);
  check_root(collective, root);
  for_each_piece(data, 1, [&](Buffer piece) {
    collective.pace(piece.size());
    spread_from_root(collective, piece, root);
  });
  collective.finish();
}

void reduce_bytes(Dispatcher& job, Buffer data, const Reduction& reduction, Pe root) {
  Exchange& exchange = Exchange::of(job);
  Collective collective(exchange, opcodes::reduce);
  check_root(collective, root);
  for_each_piece(data, reduction.element_size, [&](Buffer piece) {
    collective.pace(piece.size());
    const Buffer partial =
        collective.this_pe() == root ? piece : exchange.collectives().partial.get(piece.size());
    combine_at_leader(collective, collective.everyone(), root, piece, partial, reduction);
  });
  collective.finish();
}

void all_reduce_bytes(Dispatcher& job, Buffer data, const Reduction& reduction) {
  Collective collective(Exchange::of(job), opcodes::all_reduce);
  for_each_piece(data, reduction.element_size, [&](Buffer piece) {
    collective.combine_within(collective.everyone(), piece, reduction);
  });
  collective.finish();
}

void gather_bytes(Dispatcher& job, Bytes mine, Buffer all, Pe root) {
  Exchange& exchange = Exchange::of(job);
  Collective collective(exchange, opcodes::gather);
  check_root(collective, root);
  const Pe me = collective.this_pe();
  const PeRange led = range_led_by(me, collective.everyone(), root);
  const std::size_t size = led.count * mine.size();
  if (me == root && all.size() != size) {
    collective.fail("the root has room for " + std::to_string(all.size()) + " bytes, and " +
                    std::to_string(size) + " are coming");
  }
  collective.pace(exchange.pe_count() * mine.size());

  Bytes collected = mine;
  if (me == root || led.count > 1) {
    const Buffer shares = me == root ? all : exchange.collectives().partial.get(size);
    // `mine` may already lie within `all`.
    if (size > 0) std::memmove(&shares[(me - led.first) * mine.size()], mine.data(), mine.size());
    collect_shares(collective, led, root, shares);
    collected = shares;
  }
  if (me != root) {
    const Pe parent = parent_of(me, collective.everyone(), root);
    for_each_piece(collected, 1, [&](Bytes piece) { collective.send(parent, piece); });
  }
  collective.finish();
}

}  // namespace mpsystem::detail

void mpsystem::barrier(Dispatcher& job) {
  detail::Collective collective(detail::Exchange::of(job), opcodes::barrier);
  collective.meet();
  collective.finish();
}
