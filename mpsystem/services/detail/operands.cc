#include "mpsystem/services/detail/operands.h"

#include <functional>
#include <tuple>

#include "mpsystem/base/pe_number.h"
#include "mpsystem/error.h"
#include "mpsystem/services/detail/scramble.h"

namespace mpsystem::detail {
namespace {

class Check {
 public:
  Check(const Roster& roster, const Operands& operands)
      : roster_(roster), members_(roster.members()), operands_(operands) {}

  // Returns whether it is this PE.
  [[nodiscard]] bool root() const {
    const Pe root = operands_.root;
    if (roster_.rank_of(root) == Roster::no_rank) refuse_root(root);
    return root == this_pe();
  }

  [[noreturn, gnu::cold, gnu::noinline]] void refuse_root(Pe root) const {
    refuse(roster_.record().id == whole_job
               ? no_such_pe(root, members_.all().count) + ", one of which must be the root"
               : "the root, PE " + std::to_string(root) + ", is not a member of the group");
  }

  // An array of every member's share, of which this PE's has `own` bytes.
  void array(std::size_t size, Counts counts, std::size_t own) const {
    if (!is_uneven(operands_.kind)) return total(size, own * members_.pes.size());
    if (own_share(size, counts) == own) return;
    refuse("this PE's share has " + std::to_string(own) + " bytes, and its count says " +
           std::to_string(own_share(size, counts)));
  }

  void both_arrays() const {
    const Bytes out = operands_.from;
    const Bytes in = operands_.into;
    const bool is_even = !is_uneven(operands_.kind);
    if (is_even && out.size() / operands_.element_size % members_.pes.size() != 0) {
      refuse(std::to_string(out.size() / operands_.element_size) +
             " elements cannot be shared equally among " + std::to_string(members_.pes.size()) +
             " PEs");
    }
    array(
        in.size(), operands_.into_counts,
        is_even ? out.size() / members_.pes.size() : own_share(out.size(), operands_.from_counts));
    const std::less<> before;
    if (!out.empty() && !in.empty() && before(out.data(), in.data() + in.size()) &&
        before(in.data(), out.data() + out.size())) {
      refuse("the two arrays overlap");
    }
  }

 private:
  [[nodiscard]] Pe this_pe() const { return members_.pes[members_.own]; }

  [[nodiscard]] std::size_t own_share(std::size_t size, Counts counts) const {
    if (counts.size() != members_.pes.size()) {
      refuse("there are " + std::to_string(counts.size()) + " counts for " +
             std::to_string(members_.pes.size()) + " PEs");
    }
    std::size_t sum = 0;
    for (std::size_t count : counts) {
      if (__builtin_mul_overflow(count, operands_.element_size, &count) ||
          __builtin_add_overflow(sum, count, &sum)) {
        refuse("the counts are too large");
      }
    }
    total(size, sum);
    return counts[members_.own] * operands_.element_size;
  }

  void total(std::size_t size, std::size_t needed) const {
    if (size != needed) refuse_total(size, needed);
  }

  [[noreturn, gnu::cold, gnu::noinline]] void refuse_total(std::size_t size,
                                                           std::size_t needed) const {
    refuse("the array of all shares has " + std::to_string(size) + " bytes, and they take " +
           std::to_string(needed));
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(this_pe(), Signature(operands_.kind, 0, 0).name() + ": " + cause);
  }

  const Roster& roster_;
  Tree members_;
  const Operands& operands_;
};

// Shares are passed on several at a time, so no message's length would show every difference.
std::size_t digest(const Operands& operands) {
  std::uint64_t all = 0;
  for (const std::size_t count : operands.into_counts) {
    all = scramble(all + count * operands.element_size + 1);
  }
  return all;
}

// What all members must agree on about the sizes.
std::size_t checked_size(const Check& check, const Operands& operands) {
  const std::size_t from = operands.from.size();
  const std::size_t into = operands.into.size();
  switch (operands.kind) {
    case CollectiveKind::broadcast:
    case CollectiveKind::reduce:
      std::ignore = check.root();
      return into;
    case CollectiveKind::gather:
    case CollectiveKind::uneven_gather:
      if (check.root()) check.array(into, operands.into_counts, from);
      return is_uneven(operands.kind) ? 0 : from;
    case CollectiveKind::scatter:
    case CollectiveKind::uneven_scatter:
      if (check.root()) check.array(from, operands.from_counts, into);
      return is_uneven(operands.kind) ? 0 : into;
    case CollectiveKind::all_gather:
    case CollectiveKind::uneven_all_gather:
      check.array(into, operands.into_counts, from);
      return is_uneven(operands.kind) ? digest(operands) : from;
    case CollectiveKind::all_to_all:
    case CollectiveKind::uneven_all_to_all:
      check.both_arrays();
      return is_uneven(operands.kind) ? 0 : into;
    default:
      return into;
  }
}

}  // namespace

Signature check_operands(const Roster& roster, const Operands& operands) {
  return {operands.kind, operands.root, checked_size(Check(roster, operands), operands),
          operands.reduction.kind};
}

}  // namespace mpsystem::detail
