// How the services see the caller's data.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

namespace mpsystem {

// A value that means the same on every PE when its bytes are copied there.
template <typename T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

// A vector, array, string or span of plain values.
template <typename T>
concept PlainArray =
    requires(T& array) { requires Plain<typename decltype(std::span(array))::value_type>; };

// One plain value or an array of them.
template <typename T>
concept Values =
    PlainArray<T> || (Plain<std::remove_cvref_t<T>> && !requires(T& array) { std::span(array); });

// Values that outlast the call that is given them: a variable, or a span of one.
template <typename T>
concept Variables = Values<T> && (std::is_lvalue_reference_v<T> || std::ranges::borrowed_range<T>);

namespace detail {

template <Values T>
auto elements_of(T& values) {
  if constexpr (PlainArray<T>) {
    return std::span(std::data(values), std::size(values));
  } else {
    return std::span(&values, 1);
  }
}

// `from` need not be aligned.
template <Plain T>
T load(const std::byte* from) {
  std::array<std::byte, sizeof(T)> bytes{};
  std::memcpy(bytes.data(), from, sizeof(T));
  return std::bit_cast<T>(bytes);
}

// Nor need `to`.
template <Plain T>
void store(std::byte* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));
}

}  // namespace detail
}  // namespace mpsystem
