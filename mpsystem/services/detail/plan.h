#pragma once

#include <vector>

#include "mpsystem/services/aligned.h"
#include "mpsystem/services/detail/exchange.h"
#include "mpsystem/services/detail/operands.h"

namespace mpsystem::detail {

// One PE's part in a collective, as steps to be taken in order. Making it sends nothing.
// plan.cc has the collectives in which every member's data has one size and meaning, and
// plan_shares.cc those in which each member has a share.
class Plan {
 public:
  struct Step {
    enum class Action : std::uint8_t {
      copy,
      send,
      receive,
      combine_after,   // into = from, then what is received
      combine_before,  // into = what is received, then from
      // Between neighbours, these three may save a copy. The steps after them then do nothing.
      expose,
      fetch,
      hear_of_fetch,
      send_unless_fetched,
      receive_unless_fetched,
    };

    Action action;
    Pe peer;
    const std::byte* from;
    std::byte* into;
    std::size_t size;
  };

  // For operands that have been checked. It forgets any earlier plan, and reuses its memory.
  void make(const Roster& roster, const Operands& operands);

  [[nodiscard]] std::span<const Step> steps() const { return steps_; }

 private:
  static constexpr std::size_t most_unpaced = std::size_t{8} << 20U;

  // Where each member's share lies in an array of them all.
  class Shares;

  // The last piece is always a short one, if need be empty, so that any two different sizes differ
  // in some piece and are found out.
  template <typename Span, typename Visit>
  static void for_each_piece(Span data, std::size_t element_size, Visit visit) {
    if (data.size() >= piece_size) {
      const std::size_t full = std::max(piece_size / element_size * element_size, element_size);
      for (; data.size() >= full; data = data.subspan(full)) visit(data.first(full));
    }
    visit(data);
  }

  // Field by field: copying a step that was only just put together stalls the processor.
  void add(Step::Action action, Pe peer, const std::byte* from, std::byte* into, std::size_t size) {
    Step& step = steps_.emplace_back();
    step.action = action;
    step.peer = peer;
    step.from = from;
    step.into = into;
    step.size = size;
  }
  void copy(Bytes from, std::byte* into) {
    if (from.empty() || from.data() == into) return;
    add(Step::Action::copy, 0, from.data(), into, from.size());
  }
  void send_piece(Pe to, Bytes piece) {
    add(Step::Action::send, to, piece.data(), nullptr, piece.size());
  }
  void receive_piece(Pe from, Buffer piece) {
    add(Step::Action::receive, from, nullptr, piece.data(), piece.size());
  }
  void combine_with(Pe from, const Halves& halves, Bytes ours, Buffer result);
  Buffer scratch(std::size_t size);

  void meet();
  void pace(std::size_t size);
  void spread(const Tree& tree, Buffer piece);
  void spread_by_host(Rank root, Buffer piece);
  Bytes combine_range(const Tree& tree, Range range, Bytes piece, Buffer result);
  void combine_towards_root(const Tree& tree, Bytes piece, Buffer result);
  void combine_everywhere(const Tree& tree, Range range, Buffer piece);
  void broadcast(Buffer data, Rank root);
  void reduce(Buffer data, std::size_t element_size, Rank root, bool keeps_data);
  void all_reduce(Buffer data, std::size_t element_size);

  void send(Pe to, Bytes data);
  void receive(Pe from, Buffer data);
  void swap(Rank to, Bytes out, Rank from, Buffer in);
  void collect(const Tree& tree, Range range, const Shares& shares, Buffer from_first);
  void deal(const Tree& tree, Range range, const Shares& shares, Bytes from_first);
  void share_within(const Tree& tree, Range range, const Shares& shares, Buffer all);
  bool paces_shares(const Operands& operands, std::size_t share);
  void gather(const Operands& operands, Rank root);
  void scatter(const Operands& operands, Rank root);
  void all_gather(const Operands& operands);
  void all_to_all(const Operands& operands);
  void relay_to_all(Bytes out, Buffer in);

  const Roster* roster_ = nullptr;  // during make
  std::vector<Step> steps_;
  AlignedVector<std::byte> scratch_;
  std::vector<std::size_t> from_offsets_;
  std::vector<std::size_t> into_offsets_;
};

}  // namespace mpsystem::detail
