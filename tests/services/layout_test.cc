// The parts of the services that need no job.
#include <doctest/doctest.h>

#include <cstdint>

#include "mpsystem/error.h"
#include "mpsystem/services/aligned.h"
#include "mpsystem/services/grid.h"

namespace mpsystem::testing {
namespace {

Grid grid_seen_from(Pe pe, Pe pe_count, std::vector<Pe> extents) {
  JobInfo job;
  job.this_pe = pe;
  job.pe_count = pe_count;
  return {job, std::move(extents)};
}

std::vector<Pe> chosen_extents(Pe pe_count, std::vector<Pe> extents) {
  const Grid grid = grid_seen_from(1, pe_count, extents);
  for (std::size_t axis = 0; axis < grid.axes(); ++axis) extents[axis] = grid.extent(axis);
  return extents;
}

TEST_CASE("a grid's open extents are as equal as can be") {
  CHECK(chosen_extents(1, {0, 0}) == std::vector<Pe>{1, 1});
  CHECK(chosen_extents(7, {0, 0}) == std::vector<Pe>{7, 1});
  CHECK(chosen_extents(72, {0, 0}) == std::vector<Pe>{9, 8});
  CHECK(chosen_extents(1024, {0, 0, 0, 0}) == std::vector<Pe>{8, 8, 4, 4});
  CHECK(chosen_extents(60, {0, 5, 0}) == std::vector<Pe>{4, 5, 3});
}

TEST_CASE("a grid's neighbours wrap round") {
  const Grid grid = grid_seen_from(9, 24, {3, 4, 2, 1});
  CHECK(std::vector{grid.coordinate(0), grid.coordinate(1), grid.coordinate(2)} ==
        std::vector<Pe>{2, 2, 0});
  CHECK(grid.neighbour(0, Direction::backward) == 8);
  CHECK(grid.neighbour(0, Direction::forward) == 7);
  CHECK(grid.neighbour(1, Direction::backward) == 6);
  CHECK(grid.neighbour(1, Direction::forward) == 12);
  CHECK(grid.neighbour(2, Direction::backward) == 21);
  CHECK(grid.neighbour(2, Direction::forward) == 21);
  CHECK(grid.neighbour(3, Direction::forward) == 9);
  CHECK_THROWS_WITH_AS(static_cast<void>(grid.neighbour(4, Direction::forward)),
                       "mpsystem: PE 9: the grid has no axis 4", Error);
}

TEST_CASE("a grid must hold exactly the job") {
  CHECK_THROWS_WITH_AS(chosen_extents(8, {3, 0}),
                       "mpsystem: PE 1: a grid of 3 x any does not fit 8 PEs", Error);
  CHECK_THROWS_AS(chosen_extents(8, {2, 2}), Error);
  CHECK_THROWS_AS(chosen_extents(8, {65'536, 65'536, 8}), Error);
  CHECK_THROWS_AS(chosen_extents(2, {}), Error);
}

TEST_CASE("aligned vectors stay aligned as they grow") {
  AlignedVector<char> lines;
  AlignedVector<double, 4096> pages;
  for (std::size_t size = 1; size < 100'000; size *= 3) {
    lines.resize(size);
    pages.resize(size);
    CHECK(reinterpret_cast<std::uintptr_t>(lines.data()) % 64 == 0);
    CHECK(reinterpret_cast<std::uintptr_t>(pages.data()) % 4096 == 0);
  }
}

}  // namespace
}  // namespace mpsystem::testing
