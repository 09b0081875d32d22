// bfs FILE ROOT [--columns FROM,TO]: a breadth-first search of an undirected graph, by active
// messages. Prints a line `LEVEL COUNT` for each distance from ROOT.
#include <getopt.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <iostream>
#include <stdexcept>
#include <unordered_map>

#include "examples/services/edge_list.h"
#include "examples/services/number.h"
#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/run_job.h"

namespace {

using mpsystem::Dispatcher;
using mpsystem::Pe;

struct Node {
  std::vector<Vertex> neighbours;
  bool seen = false;
};

// The vertices that one PE owns.
using Graph = std::unordered_map<Vertex, Node>;

// Scattered, so that a graph whose numbers are all even is still shared out.
Pe owner(const Dispatcher& job, Vertex vertex) {
  return static_cast<Pe>((vertex * 0x9e3779b97f4a7c15) >> 32U) % job.pe_count() + 1;
}

// Only the main PE reads the file, so the hosts need not share one.
Graph load_graph(Dispatcher& job, const std::string& path, const std::string& columns) {
  Graph graph;
  mpsystem::ActiveMessages messages(job, mpsystem::Routing::two_level);
  const auto add_edge = messages.add_handler<Edge>(
      [&](Pe /*from*/, Edge edge) { graph[edge.from].neighbours.push_back(edge.to); });
  if (job.this_pe() == mpsystem::main_pe) {
    const auto remarks = read_edge_list(path, columns, [&](Edge edge) {
      messages.send(owner(job, edge.from), add_edge, edge);
      messages.send(owner(job, edge.to), add_edge, {.from = edge.to, .to = edge.from});
    });
    for (const std::string& remark : remarks) std::cerr << remark << '\n';
  }
  messages.quiesce();
  return graph;
}

void search(Dispatcher& job, Graph& graph, Vertex root) {
  std::vector<const Node*> reached;
  mpsystem::ActiveMessages messages(job, mpsystem::Routing::two_level);
  const auto visit = messages.add_handler<Vertex>([&](Pe /*from*/, Vertex vertex) {
    Node& node = graph.at(vertex);
    if (!std::exchange(node.seen, true)) reached.push_back(&node);
  });

  if (graph.contains(root)) messages.send(job.this_pe(), visit, root);
  for (std::uint64_t level = 0;; ++level) {
    messages.quiesce();
    const auto frontier = std::exchange(reached, {});
    std::uint64_t count = frontier.size();
    mpsystem::all_reduce(job, count, mpsystem::op::sum);
    if (count == 0) return;
    if (job.this_pe() == mpsystem::main_pe) std::printf("%" PRIu64 " %" PRIu64 "\n", level, count);

    for (const Node* node : frontier) {
      for (const Vertex next : node->neighbours) messages.send(owner(job, next), visit, next);
    }
  }
}

struct Arguments {
  std::string path;
  Vertex root = 0;
  std::string columns;
};

std::optional<Arguments> parse_arguments(int argc, char** argv) {
  const std::array<option, 2> options{{{"columns", required_argument, nullptr, 'c'}, {}}};
  std::string columns;
  // The colon keeps it from complaining on every PE.
  for (int found = 0; (found = getopt_long(argc, argv, ":", options.data(), nullptr)) != -1;) {
    if (found != 'c') return std::nullopt;
    columns = optarg;
  }
  const auto root = argc - optind == 2 ? parse_number(argv[optind + 1]) : std::nullopt;
  if (!root) return std::nullopt;
  return Arguments{.path = argv[optind], .root = *root, .columns = columns};
}

}  // namespace

int main(int argc, char** argv) {
  const auto arguments = parse_arguments(argc, argv);
  return mpsystem::run_job(mpsystem::create, [&](Dispatcher& job) {
    if (!arguments && job.this_pe() != mpsystem::main_pe) return;
    if (!arguments) {
      throw std::invalid_argument(
          "usage: bfs FILE ROOT [--columns FROM,TO], where ROOT is a vertex number");
    }
    const auto& [path, root, columns] = *arguments;
    Graph graph = load_graph(job, path, columns);
    if (job.this_pe() == owner(job, root) && !graph.contains(root)) {
      throw std::invalid_argument(path + " has no vertex " + std::to_string(root));
    }
    search(job, graph, root);
  });
}
