#include "mpsystem/core/byte_queue.h"

#include <algorithm>

namespace mpsystem {
namespace {

constexpr std::size_t min_chunk = 512;
constexpr std::size_t max_shared_chunk = std::size_t{64} << 10;

}  // namespace

void ByteQueue::grow(std::size_t count) {
  if (spare_.empty() || spare_.front().block.capacity() < count) {
    spare_.clear();
    // A deep backlog would otherwise pay a page fault for every 4 KiB that it grows. Long runs
    // would leave much of a huge page unused.
    const bool deep = size_ >= max_kept_chunk && count <= max_shared_chunk;
    spare_.push_back(
        {deep ? Block::on_huge_pages(max_kept_chunk)
              : Block(std::max(count, std::clamp(size_, min_chunk, max_shared_chunk)))});
  }
  std::byte* const fresh = spare_.front().block.data();
  if (empty()) {
    chunks_.clear();
    front_ = fresh;
  } else {
    chunks_.back().end = back_;
    front_end_ = chunks_.front().end;
  }
  back_ = fresh;
  limit_ = fresh + spare_.front().block.capacity();
  chunks_.splice(chunks_.end(), spare_);
}

void ByteQueue::retire_front() {
  if (chunks_.front().block.capacity() > max_kept_chunk) {
    chunks_.pop_front();
  } else {
    chunks_.front().end = nullptr;
    spare_.clear();
    spare_.splice(spare_.end(), chunks_, chunks_.begin());
  }
  front_ = chunks_.front().block.data();
  front_end_ = chunks_.front().end;
}

void ByteQueue::release() {
  chunks_.clear();
  spare_.clear();
  front_ = back_ = limit_ = nullptr;
}

}  // namespace mpsystem
