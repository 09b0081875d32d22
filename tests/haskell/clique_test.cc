#include <algorithm>
#include <bitset>
#include <random>

#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

using Vertices = std::bitset<100>;

// Tries every clique.
std::size_t largest_clique(const std::vector<Vertices>& neighbours, Vertices candidates) {
  std::size_t largest = 0;
  for (std::size_t vertex = 0; candidates.any(); ++vertex) {
    if (!candidates[vertex]) continue;
    candidates.reset(vertex);
    largest = std::max(largest, 1 + largest_clique(neighbours, candidates & neighbours[vertex]));
  }
  return largest;
}

Outcome clique_of(const std::string& text, unsigned pe_count = 1) {
  const Scratch scratch;
  scratch.write("g", text);
  return run(Job{.arguments = {"examples/haskell/clique", scratch.path("g")},
                 .pe_count = pe_count,
                 .backend = "local"});
}

TEST_CASE("clique agrees with a search of every clique") {
  constexpr unsigned seed = 11;
  INFO("seed ", seed);
  std::mt19937 random(seed);
  for (const auto& [size, percent] : {std::pair{100U, 50U}, {90, 20}, {60, 70}, {20, 5}}) {
    std::vector<Vertices> neighbours(size);
    std::string edges;
    for (unsigned from = 0; from < size; ++from) {
      for (unsigned to = 0; to < from; ++to) {
        if (random() % 100 >= percent) continue;
        neighbours[from][to] = neighbours[to][from] = true;
        edges += "e " + std::to_string(from + 1) + " " + std::to_string(to + 1) + "\n";
      }
    }
    const std::string head = "p edge " + std::to_string(size) + " " +
                             std::to_string(std::ranges::count(edges, '\n')) + "\n";
    const std::size_t expected = largest_clique(neighbours, Vertices().set() >> (100 - size));
    for (const unsigned pe_count : {1U, 3U}) {
      expect_success(clique_of(head + edges, pe_count), std::to_string(expected) + "\n");
    }
  }
}

TEST_CASE("clique reads files as they are saved, and names the line that it cannot") {
  expect_success(
      clique_of("\uFEFFc a title\r\n\r\nP COL 4 3\r\nn 1 5\r\nE\t1 2\r\ne 2 3 \r\ne 3 1"), "3\n");
  expect_success(clique_of("p edge 2 1\ne 1 2\ne 2 1\ne 1 1\n"), "2\n");
  expect_success(clique_of("p edge 3 0\n"), "1\n");
  expect_success(clique_of("p edge 0 0\n"), "0\n");
  expect_failure(clique_of("p edge 2 1\ne 1 3\n"), 1, "line 2: expected vertices from 1 to 2");
  expect_failure(clique_of("p edge 9 5\ne 1 3\n"), 1, "says 5 edges, but there are 1");
  expect_failure(clique_of("1 2\n"), 1, "line 1: expected p edge");
}

}  // namespace
}  // namespace mpsystem::testing
