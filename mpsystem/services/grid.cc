#include "mpsystem/services/grid.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "mpsystem/error.h"

namespace mpsystem {
namespace {

// `count` factors of `product`, none over `most`, in falling order, with the largest as small as
// it can be, then the next, and so on.
std::optional<std::vector<Pe>> even_factors(Pe product, std::size_t count, Pe most) {
  if (product == 1) return std::vector<Pe>(count, 1);
  if (count == 0) return std::nullopt;
  for (Pe largest = 2; largest <= std::min(product, most); ++largest) {
    if (product % largest != 0) continue;
    if (auto factors = even_factors(product / largest, count - 1, largest)) {
      factors->insert(factors->begin(), largest);
      return factors;
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_extents(const JobInfo& job, const std::vector<Pe>& extents) {
  std::string shape;
  for (const Pe extent : extents) {
    shape += (shape.empty() ? "" : " x ") + (extent == 0 ? "any" : std::to_string(extent));
  }
  throw Error(job.this_pe, "a grid of " + (shape.empty() ? "no axes" : shape) + " does not fit " +
                               std::to_string(job.pe_count) + " PEs");
}

}  // namespace

Grid::Grid(const JobInfo& job, std::vector<Pe> extents)
    : this_pe_(job.this_pe), extents_(std::move(extents)) {
  Pe unplaced = job.pe_count;
  for (const Pe extent : extents_) {
    if (extent == 0) continue;
    if (unplaced % extent != 0) refuse_extents(job, extents_);
    unplaced /= extent;
  }
  const auto open_axes = static_cast<std::size_t>(std::ranges::count(extents_, 0));
  const auto factors = even_factors(unplaced, open_axes, unplaced);
  if (!factors) refuse_extents(job, extents_);
  auto factor = factors->begin();
  for (Pe& extent : extents_) {
    if (extent == 0) extent = *factor++;
  }
}

Pe Grid::extent(std::size_t axis) const {
  if (axis >= axes()) throw Error(this_pe_, "the grid has no axis " + std::to_string(axis));
  return extents_[axis];
}

Pe Grid::coordinate(std::size_t axis) const { return (this_pe_ - 1) / stride(axis) % extent(axis); }

Pe Grid::neighbour(std::size_t axis, Direction direction) const {
  const Pe here = coordinate(axis);
  const Pe step = direction == Direction::forward ? 1 : extent(axis) - 1;
  const Pe there = (here + step) % extent(axis);
  return this_pe_ - (here * stride(axis)) + (there * stride(axis));
}

Pe Grid::stride(std::size_t axis) const {
  Pe product = 1;
  for (std::size_t earlier = 0; earlier < axis; ++earlier) product *= extent(earlier);
  return product;
}

}  // namespace mpsystem
