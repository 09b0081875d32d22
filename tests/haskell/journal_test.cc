// The work pool's journal, as docs/journal.md describes it.
#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

constexpr std::size_t header_size = 60;

struct Desk : Scratch {
  [[nodiscard]] Outcome pool(const std::string& name = "sample",
                             const std::string& tasks = "3") const {
    return run(Command{.arguments = {"tests/haskell/cases", "journal", path("j"), name, tasks}});
  }

  void expect_resumed(int recorded) const {
    expect_success(pool(), std::to_string(recorded) + R"(
(Left 1,fromList [('x',[-0.0,1.0])],Just [1.0])
(Left 1073741824,fromList [('x',[-0.0,2.0])],Just [1.0,2.0])
(Left 205891132094649,fromList [('x',[-0.0,3.0])],Just [1.0,2.0,3.0])
)");
  }

  void expect_refused(const std::string& content, const std::string& cause,
                      const std::string& name = "sample", const std::string& tasks = "3") const {
    write("j", content);
    expect_failure(pool(name, tasks), 1, cause);
    CHECK(read("j") == content);
  }

  std::string sample = [] {
    std::ostringstream bytes;
    bytes << std::ifstream("tests/haskell/journal-1.sample").rdbuf();
    return bytes.str();
  }();
};

TEST_CASE_FIXTURE(Desk, "a journal of format 1 opens whole, and is what this release writes") {
  expect_resumed(0);
  CHECK(read("j") == sample);
  expect_resumed(3);
  CHECK(read("j") == sample);
}

TEST_CASE_FIXTURE(Desk, "wherever a journal is torn, only the torn record is lost") {
  int recorded = 0;
  for (std::size_t size = 0; size < sample.size(); size += size < header_size + 4 ? 29 : 7) {
    CAPTURE(size);
    write("j", sample.substr(0, size));
    const int now = std::stoi(pool().out);
    CHECK((now == recorded || now == recorded + 1));
    recorded = now;
    CHECK(read("j") == sample);
  }
  CHECK(recorded == 2);

  write("j", sample.substr(0, sample.size() - 20) + std::string(5000, '\0'));
  expect_resumed(2);
  write("j", sample + std::string(100, '\0'));
  expect_resumed(3);
}

TEST_CASE_FIXTURE(Desk, "any other file is refused and left as it was") {
  expect_refused(sample, "journal of another job", "other");
  expect_refused(sample, "journal of another job", "sample", "4");
  expect_refused(sample, "journal of another job", "other key");
  expect_refused("x", "not a journal");
  expect_refused(std::string(5000, '\0'), "not a journal");
  for (const auto& [place, cause] : {std::pair{23UL, "format 65"},
                                     {40, "header is damaged"},
                                     {header_size + 9, "damaged at byte 60"},
                                     {header_size + 30, "damaged at byte 60"}}) {
    std::string changed = sample;
    changed[place] ^= 64;
    expect_refused(changed, cause);
  }
}

TEST_CASE("a journal in use is refused, and a killed job resumes on other PEs") {
  const Job job{.arguments = {"examples/haskell/queens"}, .backend = "local"};
  expect_success(run(in_session(command_for(job), R"(
      size() { stat -c %s $d/j 2>/dev/null; }
      has_records() { (($(size)+0 > 200)); }
      "$@" 13 $d/j 2>/dev/null & await has_records
      kill -TSTP $!; examples/haskell/queens 13 $d/j 2>&1 | grep -c 'in use'
      pkill -KILL -P $(pgrep -d, -P $!); kill -CONT $!; wait $!; cp $d/j $d/before
      "$1" -n 3 --backend local examples/haskell/queens 13 $d/j
      cmp -n $(stat -c %s $d/before) $d/before $d/j; size)")),
                 "1\n73712\n" + std::to_string(header_size + 12 * 11 * 40) + "\n");
}

}  // namespace
}  // namespace mpsystem::testing
