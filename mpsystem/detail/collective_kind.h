// Part of how services/collectives.h is implemented. Programs do not use it directly.
#pragma once

#include <cstdint>

namespace mpsystem::detail {

// It travels in four bits.
enum class CollectiveKind : std::uint8_t {
  barrier = 1,
  broadcast,
  reduce,
  all_reduce,
  gather,
  all_gather,
  scatter,
  all_to_all,
  uneven_gather,
  uneven_all_gather,
  uneven_scatter,
  uneven_all_to_all,
  quiesce,
  measure_links,
};

// Which of mpsystem::op a reduction uses. It too travels in four bits.
enum class OperationKind : std::uint8_t {
  own,  // the program's, or none
  sum,
  product,
  min,
  max,
  min_located,
  max_located,
  bit_and,
  bit_or,
  bit_xor,
  logical_and,
  logical_or,
  logical_xor,
};

}  // namespace mpsystem::detail
