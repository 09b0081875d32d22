#include "mpsystem/base/settings.h"

#include <doctest/doctest.h>

#include <algorithm>

namespace mpsystem {
namespace {

using namespace std::chrono_literals;

Settings read(const std::vector<std::string>& variables, const Options& options = {}) {
  std::vector<const char*> pointers(variables.size() + 1);
  std::ranges::transform(variables, pointers.begin(), &std::string::c_str);
  return Settings::read(options, pointers.data());
}

TEST_CASE("settings that are absent or empty have their defaults") {
  const Settings settings = read({"HOME=/", "MPSYSTEM_BACKEND=", "MPSYSTEM_QUIT_TIMEOUT= "});
  CHECK(settings.backend == "hybrid");
  CHECK(settings.quit_timeout.count() == Duration(30s).count());
  CHECK(settings.problem.empty());
  CHECK(settings.unknown_names.empty());
}

TEST_CASE("every setting is read, with blanks round it or not") {
  const Settings settings =
      read({"MPSYSTEM_BACKEND=mpi\r", "MPSYSTEM_QUIT_TIMEOUT=1.5", "MPSYSTEM_MAIN_RANK=\t2",
            "MPSYSTEM_PES=4", "MPSYSTEM_STATS=Yes", "MPSYSTEM_TRACE=a b.json",
            "MPSYSTEM_TRACE_MEMORY=3m", "MPSYSTEM_RING_SIZE=1G", "MPSYSTEM_BACKLOG_LIMIT=2 TiB"});
  CHECK(settings.problem.empty());
  CHECK(settings.backend == "mpi");
  CHECK(settings.quit_timeout.count() == Duration(1500ms).count());
  CHECK(settings.main_rank == 2);
  CHECK(settings.expected_pes == 4);
  CHECK(settings.stats);
  CHECK(settings.trace == "a b.json");
  CHECK(settings.trace_memory == 3 << 20);
  CHECK(settings.ring_size == 1 << 30);
  CHECK(settings.backlog_limit == std::size_t{2} << 40);
}

TEST_CASE("sizes take the usual suffixes in either case") {
  for (const std::string size : {"65536", "65536B", "64k", "64K", "64kb", "64 KB", "64KiB"}) {
    CAPTURE(size);
    CHECK(read({"MPSYSTEM_RING_SIZE=" + size}).ring_size == 65536);
  }
}

TEST_CASE("a bad value is reported with its variable") {
  for (const std::string variable :
       {"MPSYSTEM_RING_SIZE=2K", "MPSYSTEM_RING_SIZE=2G", "MPSYSTEM_RING_SIZE=48K",
        "MPSYSTEM_RING_SIZE=K", "MPSYSTEM_RING_SIZE=4X", "MPSYSTEM_RING_SIZE=-4K",
        "MPSYSTEM_TRACE_MEMORY=17179869185G", "MPSYSTEM_QUIT_TIMEOUT=-1",
        "MPSYSTEM_QUIT_TIMEOUT=nan", "MPSYSTEM_QUIT_TIMEOUT=3 minutes", "MPSYSTEM_MAIN_RANK=-1",
        "MPSYSTEM_MAIN_RANK=1.5", "MPSYSTEM_PES=0", "MPSYSTEM_STATS=maybe"}) {
    CAPTURE(variable);
    CHECK(read({variable}).problem.starts_with("bad setting " + variable + ": expected "));
  }
}

TEST_CASE("a misspelt setting is noticed") {
  CHECK(read({"MPSYSTEM_BAKEND=mpi", "mpsystem_stats=1", "MPSYSTEMS=1"}).unknown_names ==
        std::vector<std::string>{"MPSYSTEM_BAKEND", "mpsystem_stats"});
}

TEST_CASE("the program's options win over settings") {
  const Settings settings =
      read({"MPSYSTEM_BACKEND=hybrid", "MPSYSTEM_MAIN_RANK=1"}, {.backend = "mpi", .main_rank = 3});
  CHECK(settings.backend == "mpi");
  CHECK(settings.main_rank == 3);
}

TEST_CASE("PEs are compared on the settings that must match, by value") {
  const Settings own = read({"MPSYSTEM_RING_SIZE=8K"});
  CHECK(own.difference_from(read({"MPSYSTEM_RING_SIZE=8192", "MPSYSTEM_QUIT_TIMEOUT=1"}).shared())
            .empty());
  CHECK(
      own.difference_from(read({}).shared()) ==
      "PEs disagree: this one has MPSYSTEM_RING_SIZE=8192 and another MPSYSTEM_RING_SIZE=(unset)");
}

}  // namespace
}  // namespace mpsystem
