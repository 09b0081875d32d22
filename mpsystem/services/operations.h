// The operations that reduce and all_reduce come with. Any other associative function of two
// values will do as well.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "mpsystem/detail/collective_kind.h"

namespace mpsystem {

// For min_located and max_located. Of equal values, the one with the lower location wins.
template <typename T>
struct Located {
  T value{};
  std::int64_t location = 0;

  friend bool operator==(const Located&, const Located&) = default;
};

namespace detail {

// Integers are added and multiplied unsigned, so that overflow wraps.
template <typename T>
constexpr auto wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

template <typename T>
constexpr bool is_nan(const T& value) {
  if constexpr (std::floating_point<T>) {
    return value != value;
  } else {
    return false;
  }
}

// Whether `b` wins over `a` as the least value, or else as the greatest.
template <bool Least, typename T>
constexpr bool wins(const T& b, const T& a) {
  if (is_nan(a) || is_nan(b)) return !is_nan(a);
  return Least ? b < a : a < b;
}

template <bool Least, typename T>
constexpr Located<T> winner(const Located<T>& a, const Located<T>& b) {
  const bool tied = b.value == a.value || (is_nan(a.value) && is_nan(b.value));
  return (tied ? b.location < a.location : wins<Least>(b.value, a.value)) ? b : a;
}

}  // namespace detail

namespace op {

inline constexpr auto sum = []<typename T>(T a, T b) {
  return static_cast<T>(detail::wrapping(a) + detail::wrapping(b));
};
inline constexpr auto product = []<typename T>(T a, T b) {
  return static_cast<T>(detail::wrapping(a) * detail::wrapping(b));
};

// A NaN wins over any number, so the result shows it whichever PE had it.
inline constexpr auto min = []<typename T>(T a, T b) { return detail::wins<true>(b, a) ? b : a; };
inline constexpr auto max = []<typename T>(T a, T b) { return detail::wins<false>(b, a) ? b : a; };

inline constexpr auto min_located = []<typename T>(Located<T> a, Located<T> b) {
  return detail::winner<true>(a, b);
};
inline constexpr auto max_located = []<typename T>(Located<T> a, Located<T> b) {
  return detail::winner<false>(a, b);
};

inline constexpr auto bit_and = []<std::integral T>(T a, T b) { return static_cast<T>(a & b); };
inline constexpr auto bit_or = []<std::integral T>(T a, T b) { return static_cast<T>(a | b); };
inline constexpr auto bit_xor = []<std::integral T>(T a, T b) { return static_cast<T>(a ^ b); };

inline constexpr auto logical_and = []<std::integral T>(T a, T b) {
  return static_cast<T>(a != T{} && b != T{});
};
inline constexpr auto logical_or = []<std::integral T>(T a, T b) {
  return static_cast<T>(a != T{} || b != T{});
};
inline constexpr auto logical_xor = []<std::integral T>(T a, T b) {
  return static_cast<T>((a != T{}) != (b != T{}));
};

}  // namespace op

namespace detail {

// `listed` are in the order of OperationKind.
template <typename Operation, typename... Listed>
constexpr OperationKind place_among(const Listed&... /*listed*/) {
  std::uint8_t place = 0;
  const bool is_listed = ((++place, std::is_same_v<Operation, Listed>) || ...);
  return is_listed ? OperationKind{place} : OperationKind::own;
}

template <typename Operation>
inline constexpr OperationKind kind_of = place_among<Operation>(
    op::sum, op::product, op::min, op::max, op::min_located, op::max_located, op::bit_and,
    op::bit_or, op::bit_xor, op::logical_and, op::logical_or, op::logical_xor);

}  // namespace detail
}  // namespace mpsystem
