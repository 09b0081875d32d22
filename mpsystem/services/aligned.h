// Buffers that start on a cache line, or on any other power of two.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <new>
#include <vector>

namespace mpsystem {
namespace detail {

template <typename T, std::size_t Alignment>
  requires(std::has_single_bit(Alignment))
class AlignedAllocator {
 public:
  using value_type = T;
  template <typename Other>
  struct rebind {
    using other = AlignedAllocator<Other, Alignment>;
  };

  AlignedAllocator() = default;
  template <typename Other>
  explicit AlignedAllocator(const AlignedAllocator<Other, Alignment>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), alignment));
  }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, alignment); }

  friend bool operator==(AlignedAllocator, AlignedAllocator) = default;

 private:
  static constexpr std::align_val_t alignment{std::max(Alignment, alignof(T))};
};

}  // namespace detail

template <typename T, std::size_t Alignment = 64>
using AlignedVector = std::vector<T, detail::AlignedAllocator<T, Alignment>>;

}  // namespace mpsystem
