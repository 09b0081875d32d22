#pragma once

#include <list>

#include "mpsystem/base/assert.h"
#include "mpsystem/base/block.h"

namespace mpsystem {

// A FIFO of bytes in which each pushed run stays contiguous and never moves. Its cost per byte does
// not depend on its length, and its memory follows its contents.
class ByteQueue {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // Appends `count` bytes, at least one, for the caller to fill.
  std::byte* push(std::size_t count) {
    if (static_cast<std::size_t>(limit_ - back_) < count) grow(count);
    size_ += count;
    return std::exchange(back_, back_ + count);
  }

  [[nodiscard]] const std::byte* front() const { return front_; }

  // Removes `count` bytes, all of one run.
  void pop(std::size_t count) {
    MPSYSTEM_AUDIT(count > 0 && count <= size_);
    size_ -= count;
    front_ += count;
    if (front_ == front_end_) {
      retire_front();
    } else if (size_ == 0) {
      rewind();
    }
  }

  // Gives `visit` each record's first byte, and is told its size. No record spans two runs.
  template <typename Visit>
  void for_each_record(Visit visit) const {
    for (const Node& node : nodes_) {
      const std::byte* record = &node == &nodes_.front() ? front_ : node.block.data();
      while (record != (&node == &nodes_.back() ? back_ : node.end)) record += visit(record);
    }
  }

 private:
  struct Node {
    Block block;
    std::byte* end = nullptr;  // of its contents, once a later node is being filled
  };

  static constexpr std::size_t max_kept_node = std::size_t{2} << 20;

  void rewind() {
    if (nodes_.front().block.capacity() >= max_kept_node) return release();
    front_ = back_ = nodes_.front().block.data();
  }
  void grow(std::size_t count);
  void retire_front();
  void release();

  std::list<Node> nodes_;           // a node is empty only if it is the only one
  std::list<Node> spare_;           // at most one
  std::byte* front_ = nullptr;      // these two in the first node
  std::byte* front_end_ = nullptr;  // its Node::end
  std::byte* back_ = nullptr;       // these two in the last
  std::byte* limit_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace mpsystem
