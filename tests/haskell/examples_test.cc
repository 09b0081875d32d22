// Checks the Haskell examples against answers that are worked out here by other methods.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <random>

#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

Job example(std::vector<std::string> arguments, unsigned pe_count) {
  arguments[0] = "examples/haskell/" + arguments[0];
  return {.arguments = arguments, .pe_count = pe_count, .environment = {{"LC_ALL", "C"}}};
}

void expect_answer(const Job& job, const std::string& answer) {
  INFO(shell_line(command_for(job)));
  expect_success(run(job), answer);
}

std::string line(std::size_t number) { return std::to_string(number) + "\n"; }

std::size_t totient_sum_by_sieve(std::size_t n) {
  std::vector<std::size_t> phi(n + 1);
  std::iota(phi.begin(), phi.end(), 0);
  for (std::size_t i = 1; i <= n; ++i) {
    for (std::size_t multiple = 2 * i; multiple <= n; multiple += i) phi[multiple] -= phi[i];
  }
  return std::accumulate(phi.begin(), phi.end(), std::size_t{0});
}

std::size_t queens_by_bits(unsigned free_columns, unsigned left = 0, unsigned right = 0) {
  if (free_columns == 0) return 1;
  std::size_t count = 0;
  for (unsigned open = free_columns & ~(left | right); open != 0; open &= open - 1) {
    const unsigned bit = open & -open;
    count += queens_by_bits(free_columns ^ bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return count;
}

std::string scratch_file(const std::string& name, const std::string& text) {
  const Scratch scratch;
  scratch.write(name, text);
  return scratch.path(name);
}

std::string top_words_by_coreutils(const std::vector<std::string>& paths) {
  std::vector<std::string> arguments = {"sh", "-c",
                                        "cat \"$@\" | tr -cs A-Za-z '\\n' | tr A-Z a-z | grep . |"
                                        "sort | uniq -c | sort -k1,1nr -k2 | sed 's/^ *//;10q'",
                                        "sh"};
  arguments.insert(arguments.end(), paths.begin(), paths.end());
  return run(Command{.arguments = arguments, .environment = {{"LC_ALL", "C"}}}).out;
}

using Point = std::vector<double>;

// Each cluster's size, then its centre.
std::vector<Point> plain_kmeans(const std::vector<Point>& points, std::ptrdiff_t k, int rounds) {
  std::vector<Point> centres(points.begin(), points.begin() + k);
  std::vector<Point> totals;
  for (; rounds > 0; --rounds) {
    totals.assign(centres.size(), Point(3));
    for (const Point& point : points) {
      const auto distance = [&](const Point& centre) {
        return std::pow(point[0] - centre[0], 2) + std::pow(point[1] - centre[1], 2);
      };
      Point& total =
          totals.begin()[std::ranges::min_element(centres, {}, distance) - centres.begin()];
      total = {total[0] + 1, total[1] + point[0], total[2] + point[1]};
    }
    for (std::size_t index = 0; index < centres.size(); ++index) {
      Point& total = totals[index];
      if (total[0] > 0) centres[index] = {total[1] / total[0], total[2] / total[0]};
      total = {total[0], centres[index][0], centres[index][1]};
    }
  }
  return totals;
}

Outcome kmeans_of(const std::string& text, const std::string& columns = "") {
  Command command{.arguments = {"examples/haskell/kmeans", scratch_file("p.csv", text), "2", "2"},
                  .environment = {{"LC_ALL", "C"}}};
  if (!columns.empty()) command.arguments.insert(command.arguments.end(), {"--columns", columns});
  return run(command);
}

// Of the points (0, 0.5), (10, -1) and (0, 1.5).
constexpr const char* two_clusters = "2 0.0 1.0\n1 10.0 -1.0\n";

void expect_remark(const std::string& text, const std::string& remark,
                   const std::string& clusters = two_clusters) {
  INFO(text);
  const Outcome outcome = kmeans_of(text);
  expect_failure(outcome, 0, remark);
  CHECK(outcome.out == clusters);
}

void expect_words(const std::string& text, const std::string& counts) {
  expect_success(
      run(Command{.arguments = {"examples/haskell/wordfreq", scratch_file("words", text)}}),
      counts);
}

TEST_CASE("kmeans agrees with plain code on any number of PEs") {
  constexpr unsigned seed = 5;
  INFO("seed ", seed);
  std::mt19937 random(seed);
  // Whole numbers, so that sums are exact in any order. The second cluster starts empty.
  std::vector<Point> points = {{1, 1}, {1, 1}};
  std::string text = "1,1\n1,1\n";
  while (points.size() < 3000) {
    const auto x = static_cast<int>(random() % 1000);
    const auto y = static_cast<int>(random() % 700) - 300;
    points.push_back({1.0 * x, 1.0 * y});
    text += std::to_string(x) + "," + std::to_string(y) + "\n";
  }
  for (const auto& [pe_count, rounds] : {std::pair{1U, 1}, {2U, 6}, {5U, 6}}) {
    const Outcome outcome = run(
        example({"kmeans", scratch_file("p.csv", text), "7", std::to_string(rounds)}, pe_count));
    INFO(outcome.describe());
    std::istringstream lines(outcome.out);
    std::vector<Point> found;
    for (Point line(3); lines >> line[0] >> line[1] >> line[2];) found.push_back(line);
    CHECK(found == plain_kmeans(points, 7, rounds));
  }
}

TEST_CASE("kmeans reads a CSV as spreadsheets save it, and names the row of a bad cell") {
  for (const char* const text : {
           "0,0.5\n10,-1\n0,1.5\n",
           "x,y\n0,0.5\n10,-1\n0,1.5",
           "\uFEFF0,0.5\r\n10,-1\r\n\r\n0,1.5\r\n,\r\n",
           "\"a, b\",\"c\r\nd\"\r\"0\", .5,\r1E+01,-1,\r0,+1.5,\r",
           "sep=;\nx;y\n0;0,5\n10;-1\n0;1,5\n",
           "0\t0.5\n10\t-1\n0\t1.5\n",
           "sep=|\n0|0,5\n10|-1\n0|1,5\n",
           " 0   0.5\n10  -1\n 0   1.5\n",
       }) {
    CAPTURE(std::string(text));
    expect_success(kmeans_of(text), two_clusters);
  }
  expect_success(kmeans_of("\"SEP=;\"\n0,5\n10,5\n1,5\n"), "2 1.0\n1 10.5\n");
  expect_failure(kmeans_of("x,y\n1,2\n\n3,abc\n"), 1, "row 4, column 2: \"abc\"");
  expect_failure(kmeans_of("1,x\n1,2\n3,4\n"), 1, "row 1, column 2");
  expect_failure(kmeans_of("#N/A,#N/A\n1,2\n3,4\n"), 1, "row 1, column 1");
  expect_failure(kmeans_of("1,2\n,4\n"), 1, "row 2, column 1");
  expect_failure(kmeans_of("1,2\n1e999,4\n"), 1, "row 2, column 1");
  expect_failure(kmeans_of("1,2\n3\n"), 1, "row 2: it has 1 cells");
  expect_failure(kmeans_of("1,2\n3,4\"\n"), 1, "row 2: a quotation mark");
  expect_failure(kmeans_of({'1', '\0'}), 1, "UTF-16");
  expect_failure(kmeans_of("x,y\n"), 1, "no rows");
  expect_failure(kmeans_of("1,2\n"), 1, "K must be a whole number from 1 to 1");
}

TEST_CASE("kmeans leaves out row names, labels and titles, and says so") {
  for (const char* const text : {
           "\"\",\"x\",\"y\"\n\"1\",0,0.5\n\"2\",10,-1\n\"3\",0,1.5\n",
           ",x,y\n7,0,0.5\n2,10,-1\n4,0,1.5\n",
           ",0,1\n0,0,0.5\n1,10,-1\n2,0,1.5\n",
           "\"x\" \"y\"\n\"1\" 0 0.5\n\"2\" 10 -1\n\"3\" 0 1.5\n",
           "x\ty\nMazda RX4\t0\t0.5\nFiat 128\t10\t-1\nÉclair\t0\t1.5\n",
       }) {
    expect_remark(text, "column 1 is left out");
  }
  expect_remark("x,y,class\n0,0.5,\n10,-1,\"a, b\"\n0,1.5,c;d\n", "column 3 is left out");
  expect_remark("0,0.5,setosa\n10,-1,setosa\n0,1.5,virginica\n", "column 3 is left out");
  for (const std::string top : {"Points\n\nx,y\n", "# 5\" disks,2,3\nx,y\n", "2024\nx,y\n",
                                "x,y\n,cm\n", "# no header\n", "# sorted by id, then x\nx,y\n"}) {
    expect_remark(top + "0,0.5\n10,-1\n0,1.5\n", "row 1 is left out");
  }
  expect_remark("x,y\nabc,def\n0,0.5\n10,-1\n0,1.5\n", "row 2 is left out");
  expect_remark("# x y\n0 0.5\n10 -1\n0 1.5\n", "row 1 is left out");
  expect_remark("n,x,y\na,0,0.5\nb,10,-1\nc,0,1.5\nTotal,10,1\n", "row 5 is left out");
}

TEST_CASE("kmeans says when it takes what may be row numbers or names as numbers") {
  expect_remark("1,0\n2,9\n3,0\n", "column 1 counts the rows", "2 2.0 0.0\n1 2.0 9.0\n");
  expect_remark("land,2020,2021\na,1,2\n", "row 1 is taken as a point",
                "1 2020.0 2021.0\n1 1.0 2.0\n");
}

TEST_CASE("kmeans refuses to guess which columns are meant") {
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"Id,x,y\n7,0,0.5\n2,10,-1\n4,0,1.5\n", "column 1 is named \"Id\""},
           {"userID,x,y\n7,0,0.5\n2,10,-1\n4,0,1.5\n", "column 1 is named \"userID\""},
           {"Points\n#,x,y\n7,0,0.5\n2,10,-1\n4,0,1.5\n", "column 1 is named \"#\""},
           {"class,x,y\n1,0,0.5\n0,10,-1\n1,0,1.5\n", "column 1 is named \"class\""},
           {"x,y\n7,0,0.5\n2,10,-1\n4,0,1.5\n", "3 columns under 2 names"},
           {"t,x,y\nb,0,0.5\n2,10,-1\na,0,1.5\n", "row 2, column 1: \"b\""},
           {"t,x,y\n€5,0,0.5\n€2,10,-1\n€4,0,1.5\n", "row 2, column 1: \"€5\""},
       }) {
    const Outcome outcome = kmeans_of(text);
    expect_failure(outcome, 1, cause);
    CHECK(mentions(outcome.err, "--columns"));
    CHECK(kmeans_of(text, "2,3").out == two_clusters);
  }
  for (const std::string damaged : {"NA,NA,a", ",,a", "#####,2,a", ",0,1"}) {
    expect_failure(kmeans_of("x,y,z\n" + damaged + "\n1,2,a\n3,4,a\n"), 1, "row 2, column 1");
  }
  expect_failure(kmeans_of("a,1,2\nb,1,5,2\n", "2,3"), 1, "row 2: it has 4 cells");
}

TEST_CASE("kmeans takes the columns that --columns names") {
  const std::string text = "Y,a,a,größe\n0.5,1,1,0\n-1,1,1,10\n1.5,1,1,0\n";
  expect_success(kmeans_of(text, "größe, y"), two_clusters);
  expect_success(kmeans_of("x,y\n1,0,0.5\n2,10,-1\n3,0,1.5\n", "x,y"), two_clusters);
  expect_failure(kmeans_of("x,y\n7,0,0.5\n2,10,-1\n", "x,y"), 1, "no column is named \"x\"");
  expect_failure(kmeans_of(text, "a"), 1, "several columns are named \"a\"");
  expect_failure(kmeans_of(text, "0"), 1, "from 1 to 4");
  expect_failure(kmeans_of(text, "1,y"), 1, "twice");
}

TEST_CASE("uts counts the published tree T3, and others as a plain traversal does") {
  expect_answer(example({"uts", "2000", "0.124875", "8", "42"}, 3), "4112897\n");
  for (const std::vector<std::string>& tree :
       {std::vector<std::string>{"uts", "0", "0.5", "2", "1"}, {"uts", "500", "0.24", "4", "7"}}) {
    std::vector<std::string> plain = tree;
    plain.insert(plain.begin(), "bench/haskell/sequential");
    expect_answer(example(tree, 2), run(Command{.arguments = plain}).out);
  }
}

TEST_CASE("progress shows on a terminal") {
  const Outcome outcome =
      run(in_session(command_for(example({"queens", "8"}, 2)),
                     R"(SHELL=/bin/bash script -qec "${*@Q} >$d/out" /dev/null; cat $d/out)"));
  INFO(outcome.describe());
  CHECK(outcome.out.starts_with("\ropenings: 0 of 42\x1b[K"));
  CHECK(outcome.out.ends_with("\r\x1b[K92\n"));
}

TEST_CASE("the examples are right on 1, 2, 4 and 8 PEs") {
  const std::vector<std::string> texts = {"LICENSE", "rts/c/mpsystem_c.h"};
  const std::string top_words = top_words_by_coreutils(texts);
  for (const unsigned pes : {1U, 2U, 4U, 8U}) {
    expect_answer(example({"sumeuler", "1001"}, pes), line(totient_sum_by_sieve(1001)));
    expect_answer(example({"queens", "9"}, pes), line(queens_by_bits((1U << 9) - 1)));
    expect_answer(example({"pipeline", "100000"}, pes), line(5000050000 + 100000UL * pes));
    expect_answer(example({"wordfreq", texts[0], texts[1]}, pes), top_words);
  }
}

TEST_CASE("sumeuler is right on the mpi backend") {
  Job job = example({"sumeuler", "1001"}, 4);
  job.backend = "mpi";
  expect_answer(job, line(totient_sum_by_sieve(1001)));
}

TEST_CASE("the examples are right on the smallest inputs") {
  expect_answer(example({"sumeuler", "0"}, 2), "0\n");
  expect_answer(example({"queens", "1"}, 2), "1\n");
  expect_answer(example({"queens", "2"}, 2), "0\n");
  expect_answer(example({"pipeline", "0"}, 2), "0\n");
  expect_answer(example({"wordfreq", scratch_file("empty", "")}, 2), "");
}

TEST_CASE("wordfreq reads UTF-8 in the C locale, and no word spans two files") {
  const std::string first =
      scratch_file("é.txt", "\xEF\xBB\xBFÉté\r\nété\tÉTÉ, Мир мир; b2b a_z ab");
  const std::string second = scratch_file("second", "cd 日本語。日本語");
  expect_answer(example({"wordfreq", first, second}, 2),
                "3 été\n2 b\n2 мир\n2 日本語\n1 a\n1 ab\n1 cd\n1 z\n");
  std::filesystem::remove(
      first);  // in the C locale, the name crashes Debian's Bazel 7 as it cleans up
}

TEST_CASE("wordfreq keeps marks and joiners in their words") {
  expect_words("पानी किताब पानी", "2 पानी\n1 किताब\n");
  expect_words("می\u200Cروم می\u200Cروم\u200C ශ්\u200Dරී", "2 می\u200Cروم\n1 ශ්\u200Dරී\n");
  // Those of an emoji have no letter to belong to.
  expect_words("co\u00ADop \u2764\uFE0F\u200D coop\u200E\u200Bcoop\uFE0F", "3 coop\n");
}

TEST_CASE("wordfreq counts a word alike in any case, composed or not") {
  expect_words("café cafe\u0301 CAFE\u0301 한 \u1112\u1161\u11AB", "3 café\n2 한\n");
  expect_words("Straße STRASSE straße ΟΔΟΣ οδος", "3 straße\n2 οδος\n");
}

TEST_CASE("wordfreq splits no word, in a heap smaller than its input") {
  const std::string word(997, 'x');
  std::string text;
  for (int i = 0; i < 48000; ++i) text += word + "é。";
  const std::string path = scratch_file("large", text);
  expect_answer(example({"wordfreq", path, "+RTS", "-M32m"}, 2), "48000 " + word + "é\n");
}

TEST_CASE("pipeline runs in a heap smaller than its stream") {
  expect_answer(example({"pipeline", "2000000", "+RTS", "-M16m"}, 2), "2000005000000\n");
}

TEST_CASE("the tour prints what the manual says") {
  expect_answer(example({"tour"}, 3),
                "19\ndivide by zero on PE 3\nJust [1,2,3]\n[1,2,4,8,16,32,64,128]\n5000050000\n"
                "[1,2,3,5,7,9]\n[40,30,50]\n\"ortu\"\n([2.0,4.0],[1.5])\n");
}

TEST_CASE("bad input ends the job with its cause") {
  const std::map<std::vector<std::string>, std::string> causes = {
      {{"sumeuler"}, "a whole number"},
      {{"queens", "-1"}, "a whole number"},
      {{"pipeline", "18446744073709551617"}, "a whole number"},
      {{"wordfreq"}, "one or more text files"},
      {{"wordfreq", "LICENSE", "nowhère"}, "nowhère"},
      {{"wordfreq", scratch_file("latin1", "caf\xE9")}, "latin1 is not UTF-8"},
  };
  for (const auto& entry : causes) {
    const Outcome outcome = run(example(entry.first, 2));
    expect_failure(outcome, 1, entry.second);
    CHECK(mentions(outcome.err, entry.first[0] + ": PE 1: "));
    CHECK(outcome.out.empty());
  }
}

}  // namespace
}  // namespace mpsystem::testing
