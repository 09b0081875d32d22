#include "mpsystem/services/collectives.h"

#include <algorithm>

#include "mpsystem/base/block.h"
#include "mpsystem/base/pe_number.h"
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

void check_root(Collective& collective, Pe root) {
  if (!is_pe(root, collective.everyone().count)) {
    collective.refuse(no_such_pe(root, collective.everyone().count) +
                      ", one of which must be the root");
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

// Returns the combination of `range`, which this PE leads: `data` itself, or else in `result`.
Bytes combine_range(Collective& collective, PeRange range, Pe root, Bytes data, Buffer result,
                    const Reduction& reduction) {
  if (range.count == 1) return data;
  const Halves halves = halve(range, collective.this_pe());
  const Bytes ours = combine_range(collective, halves.own, root, data, result, reduction);
  collective.combine_with(halves.other.leader(root), halves, ours, result, reduction);
  return result;
}

// The largest range of the tree that `pe` leads.
PeRange range_led_by(Pe pe, PeRange range, Pe root) {
  while (range.leader(root) != pe) range = halve(range, pe).own;
  return range;
}

// Calls take(offset, bytes) for the shares of the other PEs of `range`, which this PE leads, with
// offsets among those of all PEs. Unless this PE is the root, they come in order.
template <typename Take>
void collect_shares(Collective& collective, PeRange range, Pe root, std::size_t share_size,
                    Take take) {
  if (range.count == 1) return;
  const auto [own, other] = halve(range, collective.this_pe());
  collect_shares(collective, own, root, share_size, take);
  std::size_t offset = (other.first - 1) * share_size;
  for (std::size_t left = other.count * share_size;; left -= piece_size, offset += piece_size) {
    take(offset, collective.borrow(other.leader(root), std::min(left, piece_size)).payload);
    if (left < piece_size) return;
  }
}

// Sends `size` bytes as for_each_piece would cut them, as they become known.
class PieceWriter {
 public:
  PieceWriter(Collective& collective, Pe to, std::size_t size)
      : collective_(collective), to_(to), unsent_(size) {}

  void append(Bytes bytes) {
    while (!finished_) {
      if (!piece_) piece_ = collective_.loan(to_, std::min(unsent_, piece_size));
      const Buffer room = piece_.bytes().subspan(filled_);
      const std::size_t count = std::min(room.size(), bytes.size());
      copy_bytes(room.data(), bytes.first(count));
      bytes = bytes.subspan(count);
      filled_ += count;
      if (count < room.size()) return;
      collective_.send(to_, std::move(piece_));
      finished_ = filled_ < piece_size;
      unsent_ -= std::exchange(filled_, 0);
    }
  }

 private:
  Collective& collective_;
  Pe to_;
  std::size_t unsent_;
  Lease piece_;
  std::size_t filled_ = 0;
  bool finished_ = false;
};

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
  Collective collective(Exchange::of(job), opcodes::reduce);
  check_root(collective, root);
  const Pe me = collective.this_pe();
  const PeRange led = range_led_by(me, collective.everyone(), root);
  const Pe parent = parent_of(me, collective.everyone(), root);
  for_each_piece(data, reduction.element_size, [&](Buffer piece) {
    collective.pace(piece.size());
    if (me == root) {
      combine_range(collective, led, root, piece, piece, reduction);
    } else if (led.count == 1) {
      collective.send(parent, piece);
    } else {
      Lease result = collective.loan(parent, piece.size());
      combine_range(collective, led, root, piece, result.bytes(), reduction);
      collective.send(parent, std::move(result));
    }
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
    collective.refuse("the root has room for " + std::to_string(all.size()) + " bytes, and " +
                      std::to_string(size) + " are coming");
  }
  collective.pace(exchange.pe_count() * mine.size());

  const Pe parent = parent_of(me, collective.everyone(), root);
  if (me == root) {
    // `mine` may already lie within `all`.
    if (size > 0) std::memmove(&all[(me - 1) * mine.size()], mine.data(), mine.size());
    collect_shares(collective, led, root, mine.size(), [&](std::size_t offset, Bytes bytes) {
      copy_bytes(all.data() + offset, bytes);
    });
  } else if (led.count == 1) {
    for_each_piece(mine, 1, [&](Bytes piece) { collective.send(parent, piece); });
  } else {
    PieceWriter onward(collective, parent, size);
    onward.append(mine);
    collect_shares(collective, led, root, mine.size(),
                   [&](std::size_t /*offset*/, Bytes bytes) { onward.append(bytes); });
  }
  collective.finish();
}

}  // namespace mpsystem::detail

void mpsystem::barrier(Dispatcher& job) {
  detail::Collective collective(detail::Exchange::of(job), opcodes::barrier);
  collective.meet();
  collective.finish();
}
