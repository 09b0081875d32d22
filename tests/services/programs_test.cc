// bfs, heat and the doctor, as real jobs.
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/harness/random.h"
#include "tests/support/expect.h"
#include "tests/support/job.h"
#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

constexpr const char* bfs_program = "examples/services/bfs";
constexpr const char* heat_program = "examples/services/heat";
constexpr const char* doctor_program = "tools/doctor/doctor";

std::string output_of(const Job& job) {
  const Outcome outcome = run(job);
  INFO(shell_line(command_for(job)), "\n", outcome.describe());
  CHECK(outcome.status == 0);
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.err.empty());
  return outcome.out;
}

void check_on_every_layout(const std::vector<std::string>& arguments, const std::string& expected) {
  for (Job job :
       {Job{.pe_count = 1}, Job{.pe_count = 2}, Job{.pe_count = 3}, Job{.pe_count = 8},
        Job{.pe_count = 5, .layout = Layout::two_hosts}, Job{.pe_count = 2, .backend = "mpi"}}) {
    job.arguments = arguments;
    INFO(shell_line(command_for(job)));
    expect_success(run(job), expected);
  }
}

void check_refusal(const std::vector<std::string>& arguments, const std::string& cause) {
  expect_failure(run(Job{.arguments = arguments, .pe_count = 3}), 1, cause);
}

using Adjacency = std::map<std::uint64_t, std::vector<std::uint64_t>>;

std::string sequential_levels(const Adjacency& graph, std::uint64_t root) {
  std::string lines;
  std::set<std::uint64_t> seen{root};
  std::vector<std::uint64_t> frontier{root};
  for (int level = 0; !frontier.empty(); ++level) {
    lines += std::to_string(level) + " " + std::to_string(frontier.size()) + "\n";
    for (const std::uint64_t vertex : std::exchange(frontier, {})) {
      for (const std::uint64_t next : graph.at(vertex)) {
        if (seen.insert(next).second) frontier.push_back(next);
      }
    }
  }
  return lines;
}

std::string sequential_heat(std::size_t width, std::size_t height, int steps) {
  std::vector<double> plate(width * height);
  double total = 0;
  for (std::size_t cell = 0; cell < plate.size(); ++cell) {
    total += plate[cell] = static_cast<double>(cell * cell % 101);
  }
  for (int step = 0; step < steps; ++step) {
    const std::vector<double> old = plate;
    const auto at = [&](std::size_t x, std::size_t y) {
      return old[(y % height * width) + (x % width)];
    };
    for (std::size_t cell = 0; cell < plate.size(); ++cell) {
      const std::size_t x = width + (cell % width);
      const std::size_t y = height + (cell / width);
      plate[cell] =
          (at(x, y) / 2) + ((at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1)) / 8);
    }
  }
  const auto cell = static_cast<std::size_t>(std::ranges::max_element(plate) - plate.begin());
  std::array<char, 100> text{};
  REQUIRE(std::snprintf(text.data(), text.size(), "hottest %.12f at %zu %zu\ntotal %.1f\n",
                        plate[cell], cell % width, cell / width, total) > 0);
  return text.data();
}

TEST_CASE("bfs agrees with a sequential search") {
  const unsigned seed = 9;
  INFO("seed ", seed);
  Random random(seed);
  Adjacency graph;
  std::string text = "# hubs, a sparse fringe, loops, repeats and islands\n";
  for (int edge = 0; edge < 40'000; ++edge) {
    const std::uint64_t a = (edge % 2 == 0 ? random.up_to(30'000) : random.below(30'000U)) << 33U;
    const std::uint64_t b = std::uint64_t{random.below(30'000U)} << 33U;
    graph[a].push_back(b);
    graph[b].push_back(a);
    text += std::to_string(a) + "\t" + std::to_string(b) + "\n";
  }
  const Scratch scratch;
  scratch.write("a graph", text);
  const std::uint64_t root = graph.rbegin()->first;
  const std::string expected = sequential_levels(graph, root);
  REQUIRE(std::ranges::count(expected, '\n') > 8);
  check_on_every_layout({bfs_program, scratch.path("a graph"), std::to_string(root)}, expected);
}

TEST_CASE("bfs takes the columns that --columns names") {
  const Scratch scratch;
  scratch.write("graph", "id;a;b\n7;1;2\n8;2;3\n");
  const std::string path = scratch.path("graph");
  CHECK(output_of({.arguments = {bfs_program, path, "2", "--columns", "a,3"}}) == "0 1\n1 2\n");
  check_refusal({bfs_program, "--colour", path, "2"}, "[--columns FROM,TO]");
}

TEST_CASE("heat agrees with a sequential stencil") {
  check_on_every_layout({heat_program, "37", "23", "30"}, sequential_heat(37, 23, 30));
}

TEST_CASE("the examples refuse bad input") {
  const Scratch scratch;
  scratch.write("good", "1 2\n");
  scratch.write("bad", "1 2\n3 four\n");
  const std::string good = scratch.path("good");
  const std::string bad = scratch.path("bad");
  check_refusal({bfs_program, good, "3"}, good + " has no vertex 3");
  check_refusal({bfs_program, bad, "1"}, "PE 1: " + bad + ":2: 'four' is not a");
  check_refusal({bfs_program, scratch.path("none"), "1"}, "none: No such file");
  check_refusal({bfs_program, good}, "usage: bfs FILE ROOT");
  check_refusal({heat_program, "1", "1", "1"}, "a plate of at least 3 by 1");
}

TEST_CASE("the doctor refuses a bad option") {
  for (const std::string option : {"--jsno", "--milliseconds=0"}) {
    const Outcome outcome = run(Job{.arguments = {doctor_program, option}});
    INFO(outcome.describe());
    CHECK(outcome.status != 0);
    CHECK(mentions(outcome.err, option.substr(0, option.find('='))));
  }
}

TEST_CASE("the doctor's table names the path, and warns of PEs that share a core") {
  const std::string core = std::to_string(sched_getcpu());
  const std::string table = output_of({.arguments = {"taskset", "-c", core, doctor_program}});
  INFO(table);
  for (const std::string& part : std::vector<std::string>{
           "MPI:      ", "Backend:  hybrid\n", "  " + core + "\n", "\n   1     2 ", "\n   2     1 ",
           "shared memory\n", "has 2 PEs on 1 core"}) {
    CHECK(mentions(table, part));
  }
}

TEST_CASE("the doctor's JSON has every PE and every ordered pair") {
  const auto report = nlohmann::json::parse(
      output_of({.arguments = {doctor_program, "--json", "--milliseconds", "5"},
                 .pe_count = 3,
                 .backend = "mpi",
                 .layout = Layout::two_hosts}));
  CHECK(report["backend"] == "mpi");
  CHECK(report["mpi_version"].get<std::string>().find("MPI") != std::string::npos);
  REQUIRE(report["pes"].size() == 3);
  CHECK(!report["pes"][2]["cores"].empty());
  REQUIRE(report["links"].size() == 6);
  for (const auto& link : report["links"]) {
    const auto host_at = [&](const char* end) {
      return report["pes"][link[end].get<std::size_t>() - 1]["host"];
    };
    CHECK(link["path"] ==
          (host_at("from") == host_at("to") ? "MPI within a host" : "MPI between hosts"));
    CHECK(link["latency_seconds"] > 0);
    CHECK(link["bytes_per_second"] > 0);
  }

  const auto alone =
      nlohmann::json::parse(output_of({.arguments = {doctor_program, "--json"}, .pe_count = 1}));
  CHECK(alone["links"].empty());
  CHECK(alone["warnings"].empty());
}

}  // namespace
}  // namespace mpsystem::testing
