// heat [WIDTH HEIGHT STEPS]: heat spreads over a plate whose edges wrap round. Each PE owns a tile,
// and swaps its borders with four neighbours at every step. Prints the hottest cell at the end, and
// the total heat, which the steps conserve.
#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "examples/services/number.h"
#include "mpsystem/services/aligned.h"
#include "mpsystem/services/channel.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/grid.h"
#include "mpsystem/services/run_job.h"

namespace {

using mpsystem::Channel;
using mpsystem::Direction;
using mpsystem::Grid;
using mpsystem::Region;

constexpr std::size_t longest_side = 16384;

// This PE's cells along one axis.
struct Share {
  std::size_t first;
  std::size_t count;
};

Share share_of(std::size_t cells, const Grid& grid, std::size_t axis) {
  const std::size_t first = cells * grid.coordinate(axis) / grid.extent(axis);
  const std::size_t end = cells * (grid.coordinate(axis) + 1) / grid.extent(axis);
  return {.first = first, .count = end - first};
}

// Its own cells are numbered from 1. Round them lies a halo: copies of the neighbours' borders.
class Tile {
 public:
  Tile(std::size_t width, std::size_t height)
      : width_(width), height_(height), cells_((width + 2) * (height + 2)), next_(cells_.size()) {}

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t height() const { return height_; }
  double& at(std::size_t x, std::size_t y) { return cells_[index(x, y)]; }

  Region row(std::size_t y) { return Region::contiguous(std::span(&at(1, y), width_)); }
  Region column(std::size_t x) {
    return Region::strided(&at(x, 1), {.count = height_, .length = 1, .stride = width_ + 2});
  }

  void diffuse() {
    for (std::size_t y = 1; y <= height_; ++y) {
      for (std::size_t x = 1; x <= width_; ++x) {
        const double around = at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1);
        next_[index(x, y)] = (at(x, y) / 2) + (around / 8);
      }
    }
    std::ranges::copy(next_, cells_.begin());  // not a swap: the channels point into cells_
  }

 private:
  [[nodiscard]] std::size_t index(std::size_t x, std::size_t y) const {
    return (y * (width_ + 2)) + x;
  }

  std::size_t width_;
  std::size_t height_;
  mpsystem::AlignedVector<double> cells_;
  mpsystem::AlignedVector<double> next_;
};

mpsystem::ChannelGroup declare_halo(mpsystem::Dispatcher& job, const Grid& grid, Tile& tile) {
  const mpsystem::Pe west = grid.neighbour(0, Direction::backward);
  const mpsystem::Pe east = grid.neighbour(0, Direction::forward);
  const mpsystem::Pe north = grid.neighbour(1, Direction::backward);
  const mpsystem::Pe south = grid.neighbour(1, Direction::forward);

  mpsystem::ChannelGroup halo;
  halo.add(Channel::sender(job, "eastward", east, tile.column(tile.width())));
  halo.add(Channel::receiver(job, "eastward", west, tile.column(0)));
  halo.add(Channel::sender(job, "westward", west, tile.column(1)));
  halo.add(Channel::receiver(job, "westward", east, tile.column(tile.width() + 1)));
  halo.add(Channel::sender(job, "southward", south, tile.row(tile.height())));
  halo.add(Channel::receiver(job, "southward", north, tile.row(0)));
  halo.add(Channel::sender(job, "northward", north, tile.row(1)));
  halo.add(Channel::receiver(job, "northward", south, tile.row(tile.height() + 1)));
  return halo;
}

void simulate(mpsystem::Dispatcher& job, const Grid& grid, std::size_t width, std::size_t height,
              std::uint64_t steps) {
  const Share columns = share_of(width, grid, 0);
  const Share rows = share_of(height, grid, 1);
  Tile tile(columns.count, rows.count);
  const auto for_each_cell = [&](auto visit) {
    for (std::size_t y = 0; y < rows.count; ++y) {
      for (std::size_t x = 0; x < columns.count; ++x) {
        visit(tile.at(x + 1, y + 1), ((rows.first + y) * width) + columns.first + x);
      }
    }
  };
  for_each_cell(
      [](double& heat, std::size_t cell) { heat = static_cast<double>(cell * cell % 101); });

  mpsystem::ChannelGroup halo = declare_halo(job, grid, tile);
  for (std::uint64_t step = 0; step < steps; ++step) {
    halo.start();
    halo.wait();
    tile.diffuse();
  }

  double total = 0;
  mpsystem::Located<double> hottest;
  for_each_cell([&](double heat, std::size_t cell) {
    total += heat;
    hottest = mpsystem::op::max_located(hottest, {heat, static_cast<std::int64_t>(cell)});
  });
  mpsystem::all_reduce(job, total, mpsystem::op::sum);
  mpsystem::all_reduce(job, hottest, mpsystem::op::max_located);
  if (job.this_pe() == mpsystem::main_pe) {
    const auto cell = static_cast<std::size_t>(hottest.location);
    std::printf("hottest %.12f at %zu %zu\ntotal %.1f\n", hottest.value, cell % width, cell / width,
                total);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return mpsystem::run_job(mpsystem::create, [&](mpsystem::Dispatcher& job) {
    const Grid grid(job.info(), {0, 0});
    const auto argument = [&](int at, std::uint64_t usual) -> std::optional<std::uint64_t> {
      if (argc == 1) return usual;
      return argc == 4 ? parse_number(argv[at]) : std::nullopt;
    };
    const std::size_t width = argument(1, 512).value_or(0);
    const std::size_t height = argument(2, 512).value_or(0);
    const auto steps = argument(3, 200);
    if (steps && width >= grid.extent(0) && height >= grid.extent(1) &&
        std::max(width, height) <= longest_side) {
      simulate(job, grid, width, height, *steps);
    } else if (job.this_pe() == mpsystem::main_pe) {
      throw std::invalid_argument("usage: heat [WIDTH HEIGHT STEPS], with a plate of at least " +
                                  std::to_string(grid.extent(0)) + " by " +
                                  std::to_string(grid.extent(1)) + " and no side over " +
                                  std::to_string(longest_side));
    }
  });
}
