// Operations in which every PE takes part. All PEs must make the same calls in the same order, with
// the same root and size. Each works in place, on one value or an array, and takes a number of
// steps logarithmic in the number of PEs. Each may throw Interrupted, and may wait for every other
// PE, even where it only sends.
#pragma once

#include "mpsystem/services/dispatcher.h"
#include "mpsystem/services/operations.h"
#include "mpsystem/services/values.h"

namespace mpsystem {
namespace detail {

// An operation on arrays, with its types erased. `result` may be `left` or `right`.
struct Reduction {
  std::size_t element_size;
  const void* operation;
  void (*combine)(const void* operation, const std::byte* left, const std::byte* right,
                  Buffer result);
};

template <typename T, typename Operation>
void combine(const void* erased, const std::byte* left, const std::byte* right, Buffer result) {
  const auto& operation = *static_cast<const Operation*>(erased);
  for (std::size_t at = 0; at < result.size(); at += sizeof(T)) {
    store<T>(result.data() + at, operation(load<T>(left + at), load<T>(right + at)));
  }
}

template <typename T, typename Operation>
Reduction reduction_of(std::span<T> /*elements*/, const Operation& operation) {
  return {.element_size = sizeof(T),
          .operation = static_cast<const void*>(&operation),
          .combine = combine<T, Operation>};
}

MPSYSTEM_API void broadcast_bytes(Dispatcher& job, Buffer data, Pe root);
MPSYSTEM_API void reduce_bytes(Dispatcher& job, Buffer data, const Reduction& reduction, Pe root);
MPSYSTEM_API void all_reduce_bytes(Dispatcher& job, Buffer data, const Reduction& reduction);
MPSYSTEM_API void gather_bytes(Dispatcher& job, Bytes mine, Buffer all, Pe root);

}  // namespace detail

// Returns once every PE has called it.
MPSYSTEM_API void barrier(Dispatcher& job);

// Copies the root's `data` to every other PE's.
template <Variables Data>
void broadcast(Dispatcher& job, Data&& data, Pe root) {
  detail::broadcast_bytes(job, std::as_writable_bytes(detail::elements_of(data)), root);
}

// Combines all PEs' `data`, element by element, into the root's. The others' is unchanged.
// Operands are taken in PE order and grouped by the number of PEs alone, so `operation` need not
// commute, and a floating result is the same for any root, backend and run.
template <Variables Data, typename Operation>
void reduce(Dispatcher& job, Data&& data, Operation operation, Pe root) {
  const auto elements = detail::elements_of(data);
  detail::reduce_bytes(job, std::as_writable_bytes(elements),
                       detail::reduction_of(elements, operation), root);
}

// As reduce, and to the same bits, but into every PE's `data`.
template <Variables Data, typename Operation>
void all_reduce(Dispatcher& job, Data&& data, Operation operation) {
  const auto elements = detail::elements_of(data);
  detail::all_reduce_bytes(job, std::as_writable_bytes(elements),
                           detail::reduction_of(elements, operation));
}

// Fills the root's `all` with every PE's `mine`, in PE order. Elsewhere `all` is not used.
template <Values Mine, Variables All>
void gather(Dispatcher& job, const Mine& mine, All&& all, Pe root) {
  const auto from = detail::elements_of(mine);
  const auto into = detail::elements_of(all);
  static_assert(
      std::is_same_v<typename decltype(from)::value_type, typename decltype(into)::value_type>);
  detail::gather_bytes(job, std::as_bytes(from), std::as_writable_bytes(into), root);
}

}  // namespace mpsystem
