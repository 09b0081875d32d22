#pragma once

#include <cstdint>

namespace mpsystem::detail {

// For hashes. Every bit of the result depends on every bit of `value`, and no two give the same.
constexpr std::uint64_t scramble(std::uint64_t value) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  for (int round = 0; round < 3; ++round) value = (value ^ value >> 32U) * golden_ratio;
  return value ^ value >> 32U;
}

}  // namespace mpsystem::detail
