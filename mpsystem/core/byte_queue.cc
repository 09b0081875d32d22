#include "mpsystem/core/byte_queue.h"

#include <algorithm>

namespace mpsystem {
namespace {

constexpr std::size_t min_chunk = 512;
constexpr std::size_t max_shared_chunk = std::size_t{64} << 10;
constexpr std::size_t max_kept_chunk = std::size_t{2} << 20;

}  // namespace

void ByteQueue::grow(std::size_t count) {
  if (spare_.empty() || spare_.front().block.capacity() < count) {
    spare_.clear();
    spare_.push_back({Block(std::max(count, std::clamp(size_, min_chunk, max_shared_chunk)))});
  }
  if (empty()) chunks_.clear();
  chunks_.splice(chunks_.end(), spare_);
}

void ByteQueue::retire_front() {
  begin_ = 0;
  chunks_.front().end = 0;
  if (chunks_.front().block.capacity() > max_kept_chunk) {
    chunks_.pop_front();
  } else if (!empty()) {
    spare_.clear();
    spare_.splice(spare_.end(), chunks_, chunks_.begin());
  }
}

}  // namespace mpsystem
