// Operations in which every member of a group takes part, or every PE of the job. The members must
// begin the same ones in the same order, with the same root, size and operation. Data is one value
// or an array. A root is named by its PE number. Each may throw Interrupted, and may wait for every
// other member, even where it only sends.
//
// Each has a begin_ form, which returns at once. Its data must last until the Request is over.
#pragma once

#include "mpsystem/detail/collective_kind.h"
#include "mpsystem/services/group.h"
#include "mpsystem/services/operations.h"
#include "mpsystem/services/request.h"
#include "mpsystem/services/values.h"

namespace mpsystem {

// The number of elements in each member's share, in the members' order. It is read only as the
// collective begins.
using Counts = std::span<const std::size_t>;

namespace detail {

// An operation on arrays, with its types erased. `result` may be `left` or `right`.
struct Reduction {
  std::shared_ptr<const void> operation;
  void (*combine)(const void* operation, const std::byte* left, const std::byte* right,
                  Buffer result) = nullptr;
  OperationKind kind = OperationKind::own;
};

template <typename T, typename Operation>
void combine(const void* erased, const std::byte* left, const std::byte* right, Buffer result) {
  const auto& operation = *static_cast<const Operation*>(erased);
  for (std::size_t at = 0; at < result.size(); at += sizeof(T)) {
    store<T>(result.data() + at, operation(load<T>(left + at), load<T>(right + at)));
  }
}

// A pointer that owns nothing, and so allocates nothing.
template <typename T>
std::shared_ptr<const T> unowned(const T& value) {
  return {std::shared_ptr<const T>(), &value};
}

// A call of any collective. It is no aggregate, as GCC would clear that with a slow instruction.
struct Operands {
  // For one that works in place.
  explicit Operands(CollectiveKind what, Pe root_pe = 0, Buffer data = {}, std::size_t element = 1,
                    Reduction operation = {})
      : kind(what),
        root(root_pe),
        into(data),
        element_size(element),
        reduction(std::move(operation)) {}

  CollectiveKind kind;
  Pe root;
  Bytes from;
  Buffer into;
  std::size_t element_size;
  Counts from_counts;
  Counts into_counts;
  Reduction reduction;
};

MPSYSTEM_API Request begin_collective(Scope scope, const Operands& operands);

template <typename Data, typename Operation>
Operands reduction_of(CollectiveKind kind, Data& data, std::shared_ptr<const Operation> operation,
                      Pe root) {
  const auto elements = elements_of(data);
  using Element = typename decltype(elements)::value_type;
  return Operands(kind, root, std::as_writable_bytes(elements), sizeof(Element),
                  {std::move(operation), combine<Element, Operation>, kind_of<Operation>});
}

template <typename From, typename Into>
Request begin_move(Scope scope, CollectiveKind kind, const From& from, Into& into, Pe root = 0,
                   Counts from_counts = {}, Counts into_counts = {}) {
  const auto source = elements_of(from);
  const auto target = elements_of(into);
  using Element = typename decltype(source)::value_type;
  static_assert(std::is_same_v<Element, typename decltype(target)::value_type>);
  Operands operands(kind, root, std::as_writable_bytes(target), sizeof(Element));
  operands.from = std::as_bytes(source);
  operands.from_counts = from_counts;
  operands.into_counts = into_counts;
  return begin_collective(scope, operands);
}

}  // namespace detail

// It is over once every member has begun it.
inline Request begin_barrier(Scope scope) {
  return detail::begin_collective(scope, detail::Operands(detail::CollectiveKind::barrier));
}
inline void barrier(Scope scope) { begin_barrier(scope).wait(); }

// Copies the root's `data` to every other member's.
template <Variables Data>
Request begin_broadcast(Scope scope, Data&& data, Pe root) {
  return detail::begin_collective(
      scope, detail::Operands(detail::CollectiveKind::broadcast, root,
                              std::as_writable_bytes(detail::elements_of(data))));
}
template <Variables Data>
void broadcast(Scope scope, Data&& data, Pe root) {
  begin_broadcast(scope, data, root).wait();
}

// Combines all members' `data`, element by element, into the root's. The others' is unchanged.
// Operands are taken in the members' order and grouped by their number alone, so `operation` need
// not commute, and a floating result is the same for any root, hosts, backend and run.
template <Variables Data, typename Operation>
Request begin_reduce(Scope scope, Data&& data, Operation operation, Pe root) {
  return detail::begin_collective(
      scope, detail::reduction_of(detail::CollectiveKind::reduce, data,
                                  std::make_shared<const Operation>(std::move(operation)), root));
}
template <Variables Data, typename Operation>
void reduce(Scope scope, Data&& data, Operation operation, Pe root) {
  detail::begin_collective(scope, detail::reduction_of(detail::CollectiveKind::reduce, data,
                                                       detail::unowned(operation), root))
      .wait();
}

// As reduce, and to the same bits, but into every member's `data`.
template <Variables Data, typename Operation>
Request begin_all_reduce(Scope scope, Data&& data, Operation operation) {
  return detail::begin_collective(
      scope, detail::reduction_of(detail::CollectiveKind::all_reduce, data,
                                  std::make_shared<const Operation>(std::move(operation)), 0));
}
template <Variables Data, typename Operation>
void all_reduce(Scope scope, Data&& data, Operation operation) {
  detail::begin_collective(scope, detail::reduction_of(detail::CollectiveKind::all_reduce, data,
                                                       detail::unowned(operation), 0))
      .wait();
}

// In the rest, `all` holds a share for each member, in their order and with no gaps. Shares have
// one size, except in the uneven_ forms. Where there is a root, only its `all` and `counts` are
// used.

// Fills the root's `all` with every member's `mine`.
template <Variables Mine, Variables All>
Request begin_gather(Scope scope, Mine&& mine, All&& all, Pe root) {
  return detail::begin_move(scope, detail::CollectiveKind::gather, mine, all, root);
}
template <Values Mine, Variables All>
void gather(Scope scope, const Mine& mine, All&& all, Pe root) {
  begin_gather(scope, mine, all, root).wait();
}
template <Variables Mine, Variables All>
Request begin_uneven_gather(Scope scope, Mine&& mine, All&& all, Counts counts, Pe root) {
  return detail::begin_move(scope, detail::CollectiveKind::uneven_gather, mine, all, root, {},
                            counts);
}
template <Values Mine, Variables All>
void uneven_gather(Scope scope, const Mine& mine, All&& all, Counts counts, Pe root) {
  begin_uneven_gather(scope, mine, all, counts, root).wait();
}

// Fills every member's `all` with every member's `mine`.
template <Variables Mine, Variables All>
Request begin_all_gather(Scope scope, Mine&& mine, All&& all) {
  return detail::begin_move(scope, detail::CollectiveKind::all_gather, mine, all);
}
template <Values Mine, Variables All>
void all_gather(Scope scope, const Mine& mine, All&& all) {
  begin_all_gather(scope, mine, all).wait();
}
template <Variables Mine, Variables All>
Request begin_uneven_all_gather(Scope scope, Mine&& mine, All&& all, Counts counts) {
  return detail::begin_move(scope, detail::CollectiveKind::uneven_all_gather, mine, all, 0, {},
                            counts);
}
template <Values Mine, Variables All>
void uneven_all_gather(Scope scope, const Mine& mine, All&& all, Counts counts) {
  begin_uneven_all_gather(scope, mine, all, counts).wait();
}

// Fills each member's `mine` with its share of the root's `all`.
template <Variables All, Variables Mine>
Request begin_scatter(Scope scope, All&& all, Mine&& mine, Pe root) {
  return detail::begin_move(scope, detail::CollectiveKind::scatter, all, mine, root);
}
template <Values All, Variables Mine>
void scatter(Scope scope, const All& all, Mine&& mine, Pe root) {
  begin_scatter(scope, all, mine, root).wait();
}
template <Variables All, Variables Mine>
Request begin_uneven_scatter(Scope scope, All&& all, Counts counts, Mine&& mine, Pe root) {
  return detail::begin_move(scope, detail::CollectiveKind::uneven_scatter, all, mine, root, counts);
}
template <Values All, Variables Mine>
void uneven_scatter(Scope scope, const All& all, Counts counts, Mine&& mine, Pe root) {
  begin_uneven_scatter(scope, all, counts, mine, root).wait();
}

// `out` has a share for each member, and `in` gets one from each. They must not overlap.
template <Variables Out, Variables In>
Request begin_all_to_all(Scope scope, Out&& out, In&& in) {
  return detail::begin_move(scope, detail::CollectiveKind::all_to_all, out, in);
}
template <Values Out, Variables In>
void all_to_all(Scope scope, const Out& out, In&& in) {
  begin_all_to_all(scope, out, in).wait();
}
template <Variables Out, Variables In>
Request begin_uneven_all_to_all(Scope scope, Out&& out, Counts out_counts, In&& in,
                                Counts in_counts) {
  return detail::begin_move(scope, detail::CollectiveKind::uneven_all_to_all, out, in, 0,
                            out_counts, in_counts);
}
template <Values Out, Variables In>
void uneven_all_to_all(Scope scope, const Out& out, Counts out_counts, In&& in, Counts in_counts) {
  begin_uneven_all_to_all(scope, out, out_counts, in, in_counts).wait();
}

}  // namespace mpsystem
