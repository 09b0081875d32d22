#include "mpsystem/base/byte_queue.h"

#include <algorithm>

namespace mpsystem {
namespace {

constexpr std::size_t min_node = 512;
constexpr std::size_t max_shared_node = std::size_t{64} << 10;

}  // namespace

void ByteQueue::grow(std::size_t count) {
  if (spare_.empty() || spare_.front().block.capacity() < count) {
    spare_.clear();
    // A deep backlog would otherwise pay a page fault for every 4 KiB that it grows. Long runs
    // would leave much of a huge page unused.
    const bool deep = size_ >= max_kept_node && count <= max_shared_node;
    spare_.push_back({deep ? Block::on_huge_pages(max_kept_node)
                           : Block(std::max(count, std::clamp(size_, min_node, max_shared_node)))});
  }
  std::byte* const fresh = spare_.front().block.data();
  if (empty()) {
    nodes_.clear();
    front_ = fresh;
  } else {
    nodes_.back().end = back_;
    front_end_ = nodes_.front().end;
  }
  back_ = fresh;
  limit_ = fresh + spare_.front().block.capacity();
  nodes_.splice(nodes_.end(), spare_);
}

void ByteQueue::retire_front() {
  if (nodes_.front().block.capacity() > max_kept_node) {
    nodes_.pop_front();
  } else {
    nodes_.front().end = nullptr;
    spare_.clear();
    spare_.splice(spare_.end(), nodes_, nodes_.begin());
  }
  front_ = nodes_.front().block.data();
  front_end_ = nodes_.front().end;
}

void ByteQueue::release() {
  nodes_.clear();
  spare_.clear();
  front_ = back_ = limit_ = nullptr;
}

}  // namespace mpsystem
