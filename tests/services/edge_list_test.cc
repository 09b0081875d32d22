#include "examples/services/edge_list.h"

#include <doctest/doctest.h>

#include <stdexcept>

#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

// The edges, with = for one to a second side, then the remarks; or the error without the file's
// name.
std::string edges_in(const std::string& contents) {
  const Scratch scratch;
  scratch.write("graph", contents);
  std::string edges;
  try {
    const auto remarks = read_edge_list(scratch.path("graph"), [&](Edge edge) {
      edges += std::to_string(edge.from) + (edge.to >= second_side ? "=" : "-") +
               std::to_string(edge.to % second_side) + " ";
    });
    for (const std::string& remark : remarks) edges += remark.substr(scratch.path("graph").size());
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

TEST_CASE("what a header says is honoured, remarked on or refused") {
  CHECK(edges_in("% bip unweighted\n1 1\n2 1\n2 2\n") == "1=1 2=1 2=2 ");
  CHECK(edges_in("%BIP\tpositive\r\n% 1 1 1\r\n1 1 5\r\n") == "1=1 ");
  CHECK(edges_in("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 1\n") == "1=1 ");
  CHECK(edges_in("id,weight,Source,Target\n7,9,1,2\n") == "1-2 ");
  for (const std::string header : {"% asym unweighted", "# Directed graph: a.txt",
                                   "%%MatrixMarket matrix coordinate pattern general\n2 2 1"}) {
    CHECK(edges_in(header + "\n1 2\n") ==
          "1-2 : the graph is directed, but each edge is followed both ways");
  }
  CHECK(edges_in("# Nodes: 2 Edges: 2\n1 2\n") ==
        "1-2 : the header counts 2 edges, but there are 1");
  CHECK(edges_in("% sym unweighted\n% 2 2 2\n1 2\n") ==
        ": the header counts 2 edges, but there are 1");
  CHECK(edges_in("% sym dynamic\n1 2 -1\n") == ":1: a dynamic graph's lines also remove edges");
  CHECK(edges_in("%%MatrixMarket matrix array real general\n") ==
        ":1: only a coordinate matrix lists edges");
  CHECK(edges_in("# Bipartite graph\n").starts_with(":1: a bipartite graph's sides"));
  CHECK(edges_in("weight,a,b\n").starts_with(":1: the first two columns are not vertices"));
}

TEST_CASE("a spreadsheet's error value is a bad cell, and not a comment") {
  for (const std::string cell : {"#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#####"}) {
    CHECK(edges_in("0,1\n" + cell + ",2\n") == ":2: '" + cell + "' is not a vertex number");
  }
  CHECK(edges_in("\"#N/A\",\"#N/A\"\n") == ":1: '#N/A' is not a vertex number");
  CHECK(edges_in("#####\n#1 2\n#Why?\n0,1,#N/A # no weight\n") == "0-1 ");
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
