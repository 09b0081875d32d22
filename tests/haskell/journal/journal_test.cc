// The journal, as docs/journal.md describes it.
#include <algorithm>
#include <filesystem>

#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* usual_results = R"((Left 1,fromList [('x',[-0.0,1.0])],Just [1.0])
(Left 1073741824,fromList [('x',[-0.0,2.0])],Just [1.0,2.0])
(Left 205891132094649,fromList [('x',[-0.0,3.0])],Just [1.0,2.0,3.0])
)";

std::string derived_result(const std::string& shape) {
  const std::string field = shape == "Dot" ? shape : "(" + shape + ")";
  return "Result (Scale 2 (1 % 3)) [Circle 0.1," + shape + "] (Both NoBits (Bits (-0.0) " + field +
         "))";
}

// Of the first three tasks.
std::string derived_results(const std::string& gap) {
  return derived_result("Dot") + gap + derived_result(R"(Box {width = 1.5, tag = "\252"})") + gap +
         derived_result("Dot");
}

std::string sample(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream("tests/haskell/journal/journal-" + name + ".sample").rdbuf();
  return bytes.str();
}

Environment with_faults(const std::string& name, const std::string& value = "1") {
  return {{name, value}, {"LD_PRELOAD", "tests/haskell/journal/faults.so"}};
}

Environment trusting() { return {{"MPSYSTEM_TRUST_JOURNAL", "1"}}; }

struct Desk : Scratch {
  [[nodiscard]] Outcome pool(Words job, Environment environment = {}) const {
    job.insert(job.begin(), {program, path("j")});
    environment["MPSYSTEM_BACKEND"] = "local";
    return run(Command{.arguments = job, .environment = environment});
  }

  void expect_refused(const Words& job, const std::string& cause,
                      const Environment& environment = {}) const {
    const std::string before = read("j");
    expect_failure(pool(job, environment), 1, cause);
    CHECK(read("j") == before);
  }

  void change_program() {
    fs::copy_file(program, path("changed"));
    program = path("changed");
    fs::permissions(program, fs::perms::owner_all);
    std::ofstream(program, std::ios::app) << '\n';
  }

  std::string program = "tests/haskell/journal/pools";
  const Words usual = {"usual", "sample", "3"};
};

void expect_converted(const Outcome& outcome, const std::string& out) {
  expect_failure(outcome, 0, "converted from format 1");
  CHECK(outcome.out == out);
}

TEST_CASE_FIXTURE(Desk, "journals of format 1 open whole, with users' own types, and may grow") {
  write("j", sample("1"));
  expect_converted(pool(usual), std::string("3\n") + usual_results);
  expect_success(pool(usual), std::string("3\n") + usual_results);

  write("j", sample("1-derived"));
  expect_success(pool({"read derived"}), "[" + derived_results(",") + "]\n");
  expect_refused({"read some"}, "give all 3 tasks");
  expect_converted(pool({"derived", "4"}),
                   "3\n" + derived_results("\n") + "\n" + derived_result("Circle 2.5") + "\n");
}

TEST_CASE_FIXTURE(Desk, "journals of format 2 open whole") {
  write("j", sample("2"));
  expect_success(pool(usual, trusting()), std::string("3\n") + usual_results);
  write("j", sample("2-derived"));
  expect_success(pool({"derived", "3"}, trusting()), "3\n" + derived_results("\n") + "\n");
}

TEST_CASE_FIXTURE(Desk,
                  "a kill at any step of the conversion loses nothing, and a link stays one") {
  int kills = 0;
  fs::create_symlink(path("target"), path("j"));
  for (bool killed = true; killed; kills += killed ? 1 : 0) {
    CAPTURE(kills);
    write("target", sample("1"));
    fs::permissions(path("target"), fs::perms::owner_read | fs::perms::owner_write);
    killed = pool(usual, with_faults("KILL_AT", std::to_string(kills + 1))).status != 0;
    CHECK(pool(usual).out == std::string("3\n") + usual_results);
    CHECK(fs::status(path("j")).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  }
  CHECK(kills >= 8);
  CHECK(fs::is_symlink(path("j")));
  CHECK_FALSE(fs::exists(path("target.converting")));
}

TEST_CASE_FIXTURE(
    Desk, "a file of format 1 that is torn loses its last record, and any other is refused") {
  const std::string whole = sample("1");
  for (const auto& [content, recorded] :
       {std::pair{whole.substr(0, 40), '0'},
        {whole.substr(0, whole.size() - 1), '2'},
        {whole.substr(0, whole.size() - 20) + std::string(5000, '\0'), '2'},
        {whole + std::string(100, '\0'), '3'}}) {
    write("j", content);
    CHECK(pool(usual).out == recorded + std::string("\n") + usual_results);
  }
  write("j", whole);
  expect_refused({"usual", "other", "3"}, "journal of another job");
  expect_refused({"usual", "other key", "3"}, "journal of another job");
  for (const auto& [place, cause] : {std::pair{23UL, "format 65"},
                                     {40, "header is damaged"},
                                     {69, "damaged at byte 60"},
                                     {90, "damaged at byte 60"}}) {
    std::string changed = whole;
    changed[place] ^= 64;
    write("j", changed);
    expect_refused(usual, cause);
  }
}

TEST_CASE_FIXTURE(Desk, "wherever a journal is torn, only the torn record is lost") {
  expect_success(pool(usual), std::string("0\n") + usual_results);
  const std::string whole = read("j");
  int recorded = 0;
  for (std::size_t size = 0; size < whole.size(); size += 23) {
    CAPTURE(size);
    write("j", whole.substr(0, size) + std::string(size % 2 == 0 ? 0 : 9, '\0'));
    const int now = std::stoi("0" + pool(usual).out);
    CHECK((now == recorded || now == recorded + 1));
    recorded = now;
    CHECK(read("j") == whole);
  }
  CHECK(recorded >= 2);
}

TEST_CASE_FIXTURE(Desk, "a hole that a crash of the host has left costs only its own records") {
  expect_success(pool({"squares", "1", "2", "3"}), "+++[1,4,9]\n");
  std::string content = read("j");
  write("j", content.replace(content.size() - 100, 20, 20, '\0'));
  const Outcome outcome = pool({"squares", "1", "2", "3"});
  expect_failure(outcome, 0, "56 bytes are damaged");
  CHECK(outcome.out == "+[1,4,9]\n");
}

TEST_CASE_FIXTURE(
    Desk,
    "a new journal and its name reach the disk first, and a result while the next task runs") {
  const Outcome outcome = pool({"squares", "1"}, with_faults("SAY_STEPS"));
  CHECK(outcome.err.starts_with("write sync folder write write sync"));
}

TEST_CASE_FIXTURE(Desk, "it works where the file system has no locks") {
  expect_success(pool({"squares", "1"}, with_faults("NO_LOCKS")), "+[1]\n");
  expect_success(pool({"squares", "1", "2"}, with_faults("NO_LOCKS")), "+[1,4]\n");
}

TEST_CASE_FIXTURE(Desk, "tasks may be added, dropped and reordered, and their results read out") {
  expect_success(pool({"squares", "1", "2", "2"}), "+++[1,4,4]\n");
  expect_success(pool({"squares", "5", "2", "2", "2"}), "++[25,4,4,4]\n");
  expect_success(pool({"read"}), "[(1,1),(2,4),(5,25)]\n");
}

TEST_CASE_FIXTURE(Desk, "the padding of a storable vector is no part of a task") {
  expect_success(pool({"padded", "0"}), "+[2]\n");
  expect_success(pool({"padded", "255"}), "[2]\n");
}

TEST_CASE_FIXTURE(Desk, "a failure is not recorded") {
  expect_success(pool({"picky"}, {{"FAILING", "2"}}), "+++[1,3]\n");
  expect_success(pool({"picky"}), "+[1,2,3]\n");
}

TEST_CASE_FIXTURE(Desk, "other types are refused, and both are named, whatever the user says") {
  expect_success(pool({"squares", "1"}), "+[1]\n");
  expect_refused({"as doubles"}, "results are of type Int, but this program's are of type Double",
                 trusting());
  expect_refused({"of words"}, "tasks are of type Int, but this program's are of type Word",
                 trusting());
  expect_refused({"read derived"}, "of type Int, but this program's are of type Result");
  expect_refused({"handles"}, "results of type Remote Char hold a handle");
  expect_refused({"with a handle"}, "arguments of type Shared Int hold a handle");
  expect_refused({"of handles"}, "tasks of type Remote Char hold a handle");
  write("j", "");
  expect_success(pool({"point"}), "[Point 1]\n");
  expect_refused({"later point"},
                 "Point (where Point = Point (Int)), but this program's are of type Point (where "
                 "Point = Point (Double))",
                 trusting());
}

TEST_CASE_FIXTURE(Desk,
                  "a changed program is refused until the user says once that the results hold") {
  expect_success(pool({"squares", "1"}), "+[1]\n");
  change_program();
  expect_refused({"squares", "1"}, "run once with MPSYSTEM_TRUST_JOURNAL=1");
  expect_success(pool({"squares", "1"}, trusting()), "[1]\n");
  expect_success(pool({"squares", "1"}), "[1]\n");
}

TEST_CASE_FIXTURE(Desk, "another function of the same program is refused too") {
  expect_success(pool({"squares", "1"}), "+[1]\n");
  expect_refused({"negated"}, "the function that it gives the pool");
}

TEST_CASE_FIXTURE(Desk, "results are recorded while a report of progress is still running") {
  expect_success(pool({"slow reports"}), "[1,2,3]\n");
}

TEST_CASE_FIXTURE(Desk, "any other file is refused and left as it was") {
  expect_success(pool(usual), std::string("0\n") + usual_results);
  expect_refused({"usual", "other", "3"}, "another job, named \"sample\"");
  expect_refused({"usual", "other key", "3"}, "other arguments");
  write("j", read("j").replace(45, 1, "?"));
  expect_refused(usual, "header is damaged");
  for (const std::string& content : {std::string("x"), std::string(5000, '\0')}) {
    write("j", content);
    expect_refused(usual, "not a journal");
  }
}

TEST_CASE_FIXTURE(Desk, "a program that a task runs inherits nothing that the library has opened") {
  // The test's own descriptors are there with and without a job.
  const std::string list = "ls /proc/self/fd | tr -d '\\n'";
  expect_success(pool({"command", list}),
                 run(Command{.arguments = {"sh", "-c", list}}).out + "[()]\n");
}

TEST_CASE("a journal in use is refused, and a killed job resumes on other PEs") {
  const Job job{.arguments = {"examples/haskell/queens"}, .backend = "local"};
  expect_success(run(in_session(command_for(job), R"(
      records() { grep -ao REC $d/j 2>/dev/null | wc -l; }
      has_records() { (($(records) > 4)); }
      "$@" 13 $d/j 2>/dev/null & await has_records
      kill -TSTP $!; examples/haskell/queens 13 $d/j 2>&1 | grep -c 'in use'
      pkill -KILL -P $(pgrep -d, -P $!); kill -CONT $!; wait $!; cp $d/j $d/before
      "$1" -n 3 --backend local examples/haskell/queens 13 $d/j 2>/dev/null
      cmp -n $(stat -c %s $d/before) $d/before $d/j; (($(records) - 133 <= 1)) && echo once)")),
                 "1\n73712\nonce\n");
}

}  // namespace
}  // namespace mpsystem::testing
