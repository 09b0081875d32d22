#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace mpsystem {

// How many of so many things a call looks after.
constexpr std::size_t visits_due(std::size_t count, bool all) {
  return all ? count : std::min<std::size_t>(count, 4);
}

// Things that need looking after, such as peers with unsent messages. A quick call visits only a
// few of them, in turn, so it costs the same however many there are. Whoever may sleep next must
// visit them all.
template <typename T>
class Rota {
 public:
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }
  void reserve(std::size_t count) { items_.reserve(count); }
  void add(T item) { items_.push_back(std::move(item)); }
  void remove(const T& item) { std::erase(items_, item); }
  void clear() { items_.clear(); }

  // An item is dropped when `stays` says no to it.
  template <typename Stays>
  void visit(bool all, Stays stays) {
    std::size_t left = visits_due(items_.size(), all);
    if (left == items_.size()) next_ = 0;
    for (; left > 0; --left) {
      if (next_ >= items_.size()) next_ = 0;
      if (stays(items_[next_])) {
        ++next_;
      } else {
        std::swap(items_[next_], items_.back());
        items_.pop_back();
      }
    }
  }

 private:
  std::vector<T> items_;
  std::size_t next_ = 0;
};

}  // namespace mpsystem
