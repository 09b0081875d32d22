// Runs the Haskell cases of shuffles, and the examples that use them.
#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <map>
#include <random>
#include <sstream>
#include <utility>

#include "tests/support/expect.h"
#include "tests/support/job.h"
#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("the cases of shuffles pass") {
  const std::string cases = "tests/haskell/shuffle/cases";
  for (const Job& job : {
           Job{.arguments = {cases, "1"}, .pe_count = 1, .backend = "local"},
           Job{.arguments = {cases, "2", "+RTS", "-N2", "-qg"}, .pe_count = 2, .backend = "mpi"},
           Job{.arguments = {cases, "3"}, .pe_count = 3, .layout = Layout::two_hosts},
           Job{.arguments = {cases, "4"}, .pe_count = 5, .backend = "local"},
       }) {
    const Outcome outcome = run(job);
    INFO(shell_line(command_for(job)), "\n", outcome.describe());
    CHECK(outcome.ended_cleanly());
    CHECK(outcome.status == 0);
    CHECK(outcome.out.ends_with("\nall passed\n"));
  }
}

TEST_CASE("collatz prints what the manual says") {
  expect_success(run(Job{.arguments = {"examples/haskell/collatz"}, .pe_count = 3}),
                 "(52,190)\n(47,184)\n(39,175)\n");
}

using Links = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

std::string top_ten(const Links& links, int rounds) {
  struct Page {
    double links = 0, rank = 0, got = 0;
  };
  std::map<std::uint64_t, Page> pages;
  std::vector<std::pair<Page*, Page*>> ends;
  for (const auto& [from, to] : links) ++ends.emplace_back(&pages[from], &pages[to]).first->links;
  const auto count = static_cast<double>(pages.size());
  for (auto& [vertex, page] : pages) page.rank = 1 / count;
  for (int round = 0; round < rounds; ++round) {
    double unlinked = 0;
    for (auto& [vertex, page] : pages) unlinked += page.links == 0 ? page.rank : 0;
    for (const auto& [from, to] : ends) to->got += from->rank / from->links;
    for (auto& [vertex, page] : pages) {
      page.rank = 0.15 / count + 0.85 * (std::exchange(page.got, 0) + unlinked / count);
    }
  }
  std::vector<std::pair<double, std::uint64_t>> order;
  order.reserve(pages.size());
  for (const auto& [vertex, page] : pages) order.emplace_back(-page.rank, vertex);
  std::ranges::sort(order);
  order.resize(std::min<std::size_t>(order.size(), 10));
  std::ostringstream text;
  text << std::fixed << std::setprecision(8);
  for (const auto& [rank, vertex] : order) text << vertex << ' ' << -rank << '\n';
  return text.str();
}

std::string line_of(const Links::value_type& link) {
  return std::to_string(link.first) + " " + std::to_string(link.second) + "\r\n";
}

Outcome pagerank(int rounds, const std::vector<std::string>& texts, unsigned pe_count = 2) {
  const Scratch scratch;
  Job job{.arguments = {"examples/haskell/pagerank/pagerank", std::to_string(rounds)},
          .pe_count = pe_count,
          .backend = "local"};
  for (const std::string& text : texts) {
    const std::string name = "links" + std::to_string(job.arguments.size() - 1);
    scratch.write(name, text);
    job.arguments.push_back(scratch.path(name));
  }
  return run(job);
}

TEST_CASE("pagerank agrees with plain sequential code") {
  constexpr unsigned seed = 5;
  INFO("seed ", seed);
  std::mt19937_64 random(seed);
  // The largest has several chunks to a file, and several bands.
  for (const auto& [size, count] : {std::pair{3U, 2U}, {40, 60}, {150'000, 150'000}}) {
    std::vector<std::uint64_t> vertices(size);
    std::ranges::generate(vertices, std::ref(random));
    Links links;
    std::vector<std::string> texts(3);
    for (unsigned n = 0; n < count; ++n) {
      const std::uint64_t from = vertices[random() % size];
      const std::uint64_t popular = 1 + random() % size;
      texts[n % 2] += line_of(links.emplace_back(from, vertices[random() % popular]));
    }
    const std::string expected = top_ten(links, 7);
    for (const unsigned pe_count : {1U, 2U, 5U}) {
      expect_success(pagerank(7, texts, pe_count), expected);
    }
  }
}

TEST_CASE("pagerank reads each line once, wherever a chunk ends") {
  constexpr std::size_t chunk = 1 << 20;
  Links links;
  std::vector<std::string> texts;
  for (std::uint64_t before = 0; before < 9; ++before) {
    const std::string lines = line_of(links.emplace_back(10 + before, 11 + before));
    const std::size_t comment = (before == 0 ? 2 * chunk : chunk) - before;
    texts.push_back("#" + std::string(comment - 2, '7') + "\n" + lines +
                    line_of(links.emplace_back(10 + before, 10)));
  }
  expect_success(pagerank(3, texts, 3), top_ten(links, 3));
}

TEST_CASE("pagerank reads files as they are saved") {
  const std::string expected = top_ten({{1, 2}, {2, 3}, {3, 1}, {1, UINT64_MAX}, {3, 3}}, 20);
  for (const char* const text : {
           "\uFEFF# Zürich\r\n\r\n1\t2\r\n 2  03 # why\r\n3 1 \r\n1 18446744073709551615\r\n3 3",
           "1,2\r\"2\",\"3\"\r,\r3;1\r1, 18446744073709551615\r3,3\r",
       }) {
    expect_success(pagerank(20, {text}), expected);
  }
  expect_success(pagerank(0, {"9 3\n"}), "3 0.50000000\n9 0.50000000\n");
}

TEST_CASE("pagerank names what it cannot read") {
  for (const std::string line :
       {"3", "3 4 1", "-3 4", "from,to", "#N/A,4", "1 18446744073709551616"}) {
    const Outcome outcome = pagerank(1, {"1 2\n", "1 2\r\n\r\n" + line + "\r\n5 6\r\n"});
    expect_failure(outcome, 1, "links2: line 3: expected FROM TO");
    CHECK(mentions(outcome.err, '"' + line + '"'));
  }
  expect_failure(pagerank(1, {std::string(1'500'000, '\n') + "x"}), 1, "line 1500001: ");
  expect_failure(pagerank(1, {std::string("\xFF\xFE\x31\0", 4)}), 1, "save it as UTF-8");
  expect_failure(pagerank(1, {}), 1, "expected ROUNDS FILE...");
  expect_failure(pagerank(2, {"", "# nothing\n"}), 1, "no links");
}

TEST_CASE("pagerank refuses a file that differs between PEs") {
  const Scratch scratch;
  const std::string script = R"(
      program=$PWD/examples/haskell/pagerank/pagerank
      mkdir "$0/$MPRUN_PE" && cd "$0/$MPRUN_PE" && yes 1 2 | head -n $MPRUN_PE >links
      exec "$program" 1 links links)";
  expect_failure(
      run(Job{.arguments = {"sh", "-c", script, scratch.directory()}, .backend = "local"}), 1,
      "links has changed, or is not the same");
}

}  // namespace
}  // namespace mpsystem::testing
