// Checks the Haskell examples against answers that are worked out here by other methods.
#include <numeric>

#include "tests/support/expect.h"
#include "tests/support/job.h"
#include "tests/support/scratch.h"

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
                "[1,2,3,5,7,9]\n[40,30,50]\n");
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
