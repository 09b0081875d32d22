#include "examples/services/edge_list.h"

#include <doctest/doctest.h>

#include <stdexcept>

#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

// The edges, or the error without the file's name.
std::string edges_in(const std::string& contents) {
  const Scratch scratch;
  scratch.write("graph", contents);
  std::string edges;
  try {
    read_edge_list(scratch.path("graph"), [&](Edge edge) {
      edges += std::to_string(edge.from) + "-" + std::to_string(edge.to) + " ";
    });
  } catch (const std::runtime_error& error) {
    return std::string(error.what()).substr(scratch.path("graph").size());
  }
  return edges;
}

TEST_CASE("an edge list reads the same however it was published") {
  for (const std::string contents : {
           "0 1\n1 20\n",
           "# FromNodeId\tToNodeId\n0\t1\n1\t20",
           "% sym unweighted\n% 2 3 3\n0 1 \n  1   20\n\n",
           "0 1 0.5 1199145600\n1 20 -1 1199145601\n",
           "node_1,node_2\r\n0,1\r\n1, 20 # last\r\n,\r\n",
           "\uFEFF0,1\r1,20\r",
           "\"from\";\"to\"\n\"0\";\"1\"\n\"1\";\"20\"\n",
           "Node 1,Node 2\n0,1\n1,20\n",
           "%%MatrixMarket matrix coordinate pattern symmetric\n20 20 2\n0 1\n1 20\n",
           "%MatrixMarket matrix coordinate real symmetric \n%\n20 20 2\n0 1 .5\n1 20 2\n",
       }) {
    INFO(contents);
    CHECK(edges_in(contents) == "0-1 1-20 ");
  }
  CHECK(edges_in("18446744073709551615 0") == "18446744073709551615-0 ");
  CHECK(edges_in("").empty());
}

TEST_CASE("anything else is refused with its line") {
  CHECK(edges_in("0 1\r\n\r\n2\r\n") == ":3: expected 2 columns, found 1");
  CHECK(edges_in("0 1\n1 2 3\n") == ":2: expected 2 columns, found 3");
  CHECK(edges_in("0 1 2 3 4\n") == ":1: expected 2 columns, found 5");
  CHECK(edges_in(",from,to\n0,5,6\n") == ":2: found 3 columns under 2 names");
  CHECK(edges_in("0 -1\n") == ":1: '-1' is not a vertex number");
  CHECK(edges_in("x 1\n") == ":1: 'x' is not a vertex number");
  CHECK(edges_in("1.5 2\n") == ":1: '1.5' is not a vertex number");
  CHECK(edges_in("ann bob\nbob cy\n") == ":2: 'bob' is not a vertex number");
  CHECK(edges_in("0 18446744073709551616") == ":1: '18446744073709551616' is not a vertex number");
  CHECK(edges_in({"0\0 \0001\0", 6}) == ":1: not plain text: compressed, or UTF-16?");
  CHECK_THROWS_WITH(read_edge_list("/", [](Edge) {}), "cannot read /: Is a directory");
}

}  // namespace
}  // namespace mpsystem::testing
