#include "examples/services/edge_list.h"

#include <doctest/doctest.h>

#include <map>
#include <stdexcept>

#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

// The edges, with = for one to a second side, then the remarks; or the error without the file's
// name.
std::string edges_in(const std::string& contents, const std::string& columns = "") {
  const Scratch scratch;
  scratch.write("graph", contents);
  std::string edges;
  try {
    const auto remarks = read_edge_list(scratch.path("graph"), columns, [&](Edge edge) {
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

TEST_CASE("an edge list reads the same however a spreadsheet or a data frame saved it") {
  for (const std::string contents : {
           "0;1;0,5\n1;20;2\n",
           "0\t1\t0,5\t7,5\n1\t20\t2\t8\n",
           "0 1 0,5\n1 20 2\n",
           "0,1,New York\n1,20,Ohio\n",
           "sep=,\n0,1\n1,20\n",
           "\uFEFF\"SEP=|\"\r\n0|1\r\n1|20\r\n",
           "weight;from;to\n0,5;0;1\n2;1;20\n",
           "0,1,\"a; b\"\n1,20,\"say \"\"c, d\"\"\"\n",
           "name,from,to\n\"C#, 5%\",0,1\nNew York,1,20\n",
           "Source ID,Target ID,Weight\n0,1,7\n1,20,\n",
           "note\tfrom\tto\n\t0\t1\na b, c\t1\t20\n",
           ",from,to\n0,0,1\n1,1,20\n",
           "откуда,куда\n0,1\n1,20\n",
       }) {
    INFO(contents);
    CHECK(edges_in(contents) == "0-1 1-20 ");
  }
}

TEST_CASE("separators may be mixed and repeated") {
  for (const std::string contents :
       {"0 1\t5 7\n1,20 5,7\n", "from\t\tto\n0\t1\n1\t\t20\n", "from,to\n0 1\n1;20;\n",
        ",0,,1\n,1,,20\n", "0,\t1\n1 ,20\n", "\"# a, b\",\n0,1\n1,20\n"}) {
    INFO(contents);
    CHECK(edges_in(contents) == "0-1 1-20 ");
  }
}

TEST_CASE("titles and row numbers are left out, with a remark") {
  CHECK(edges_in("== Roads ==\nfrom,to\n1,2\n") == "1-2 :1: left out, as a title");
  CHECK(edges_in("Roads\n1 2\n") == "1-2 :1: left out, as a title");
  CHECK(edges_in("Roads from A to B\n\nto,from\n2,1\n") == "1-2 :1: left out, as a title");
  CHECK(edges_in("Roads of 2024,,\nu,v,w\n1,2,3\n") == "1-2 :1: left out, as a title");
  CHECK(edges_in("\"\",\"V1\",\"V2\"\n\"1\",5,6\n") ==
        "5-6 : column 1 is left out, as it has no name");
}

TEST_CASE("where the vertices are in doubt, the columns must be chosen") {
  for (const auto& [contents, cause] : std::map<std::string, std::string>{
           {"\"from\" \"to\"\n\"1\" 5 6\n", "3 columns under 2 names"},
           {"from node to node\n1 5 6\n", "3 columns under 4 names"},
           {"id,a,b\n1,5,6\n", "the first two columns are not vertices"},
           {"src_port,src_host,dst_host\n1,5,6\n", "several columns are named like 'src'"},
           {"1 5 6 7 8\n", "5 columns and no names"},
           {"0,5;5;6\n", "'0,5' is not a vertex number"},
       }) {
    INFO(contents, edges_in(contents));
    CHECK(mentions(edges_in(contents), cause));
    CHECK(mentions(edges_in(contents), "--columns"));
    CHECK(edges_in(contents, "2,3") == "5-6 ");
  }
  CHECK(mentions(edges_in(",0,1\n0,5,6\n", "2,3"), "if it is a header"));
  CHECK(edges_in("id from to\nnote\n7 1 2\n").starts_with(":2: "));
}

TEST_CASE("columns are chosen by number or by name") {
  const std::string contents = "from,to,Old Node,b,b\n1,2,3,4,5\n";
  CHECK(edges_in(contents, "old node, 1") == "3-1 ");
  CHECK(edges_in("ann,bob,,1,2\n", "4,5") == "1-2 ");
  CHECK(edges_in("ann,bob,1,2\n", "3,4") == "1-2 ");
  CHECK(mentions(edges_in(contents, "1,c"), "no column is named 'c'"));
  CHECK(mentions(edges_in(contents, "1,b"), "several columns are named 'b'"));
  CHECK(mentions(edges_in("from,to\n1,5,6\n", "from,to"), "3 columns under 2 names"));
  CHECK(mentions(edges_in(contents, "0,1"), "from 1 to 5"));
  CHECK(mentions(edges_in(contents, "1,6"), "from 1 to 5"));
  for (const char* const columns : {"1", "1,2,3", "1,from"}) {
    CHECK(mentions(edges_in(contents, columns), "two different columns"));
  }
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
  CHECK(edges_in("weight,a,b\n1,2,3\n").starts_with(":2: the first two columns are not vertices"));
}

TEST_CASE("a spreadsheet's error value is a bad cell, and not a comment") {
  for (const std::string cell : {"#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#####"}) {
    CHECK(edges_in("0,1\n" + cell + ",2\n") == ":2: '" + cell + "' is not a vertex number");
  }
  CHECK(edges_in("\"#N/A\",\"#N/A\"\n").starts_with(":1: '#N/A' is not a vertex number"));
  CHECK(edges_in("#####\n#1 2\n#Why?\n0,1,#N/A # no weight\n") == "0-1 ");
}

TEST_CASE("anything else is refused with its line") {
  CHECK(edges_in("0 1\r\n\r\n2\r\n") == ":3: expected 2 columns, found 1");
  CHECK(edges_in("0 1\n1 2 3\n") == ":2: expected 2 columns, found 3");
  CHECK(edges_in("1,2,\n3,,5\n") == ":2: '' is not a vertex number");
  CHECK(edges_in("1,2,\"a\nb\"\n") == ":1: a quotation mark is not closed on its line");
  CHECK(edges_in("0 -1\n").starts_with(":1: '-1' is not a vertex number"));
  CHECK(edges_in("x 1\n").starts_with(":1: 'x' is not a vertex number"));
  CHECK(edges_in("1.5 2\n").starts_with(":1: '1.5' is not a vertex number"));
  CHECK(edges_in("ann bob\nbob cy\n").starts_with(":2: 'bob' is not a vertex number"));
  CHECK(edges_in("0 18446744073709551616")
            .starts_with(":1: '18446744073709551616' is not a vertex number"));
  CHECK(edges_in({"0\0 \0001\0", 6}) == ":1: not plain text: compressed, or UTF-16?");
  CHECK_THROWS_WITH(read_edge_list("/", "", [](Edge) {}), "cannot read /: Is a directory");
}

}  // namespace
}  // namespace mpsystem::testing
