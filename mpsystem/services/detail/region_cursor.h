#pragma once

#include "mpsystem/services/region.h"

namespace mpsystem::detail {

// Copies a region out or in, piece by piece. A piece may end anywhere, but not past the region.
class RegionCursor {
 public:
  explicit RegionCursor(const Region& region) : region_(&region) {}

  void pack(Buffer into);
  void unpack(Bytes from);  // the region must be writable

  [[nodiscard]] std::size_t offset() const { return offset_; }

 private:
  template <typename Copy>
  void advance(std::size_t size, Copy copy);

  const Region* region_;
  std::size_t offset_ = 0;
  std::size_t part_ = 0;
  std::size_t block_ = 0;
  std::size_t within_block_ = 0;
};

}  // namespace mpsystem::detail
