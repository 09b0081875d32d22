#pragma once

#include <span>
#include <utility>
#include <vector>

#include "mpsystem/base/assert.h"

namespace mpsystem {

// A queue that, unlike std::deque, allocates nothing while it is empty or keeps its length.
template <typename T>
class Fifo {
 public:
  [[nodiscard]] bool empty() const { return items_.empty(); }  // as pop leaves it
  [[nodiscard]] std::size_t size() const { return items_.size() - first_; }
  T& operator[](std::size_t index) { return items_[first_ + index]; }
  const T& operator[](std::size_t index) const { return items_[first_ + index]; }

  T& back() { return items_.back(); }

  // After this, the next push cannot fail.
  void reserve_one() {
    if (items_.size() == items_.capacity()) items_.reserve(2 * items_.size() + 1);
  }
  T& push(T item) { return items_.emplace_back(std::move(item)); }

  T pop() {
    MPSYSTEM_AUDIT(!empty());
    T item = std::move(items_[first_++]);
    if (2 * first_ >= items_.size()) {
      items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(first_));
      first_ = 0;
    }
    return item;
  }

 private:
  std::vector<T> items_;
  std::size_t first_ = 0;
};

}  // namespace mpsystem
