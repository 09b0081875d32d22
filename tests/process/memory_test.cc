// A PE that runs short of memory or descriptors, or would, says why and ends cleanly.
#include "tests/process/stage.h"
#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("a call that lacks memory names the PE and the size, and quit needs none") {
  for (const char* const backend : {"local", "mpi", "tcp"}) {
    for (const char* const call :
         {"recv", "recv_growing", "borrow", "send", "send_to_itself", "loan"}) {
      // A direct copy needs none.
      expect_success(scene({backend, "plain"}, "no_memory", call, {{"MPSYSTEM_DIRECT_SIZE", "0"}}),
                     "mpsystem: PE 1: no memory for a message of 268435456 bytes\n");
    }
    expect_success(scene({backend, "plain"}, "no_memory", "none"), "\n");
  }
}

TEST_CASE("quit needs no free descriptor") {
  for (const Variant& variant : variants) {
    // UCX complains on standard output.
    play(scene(variant, "no_descriptors"),
         [](const Outcome& outcome) { expect_success(outcome, outcome.out); });
  }
}

Job limited(const Variant& variant, const char* name, const char* argument, unsigned pe_count) {
  Job job = scene(variant, name, argument, {{"MPSYSTEM_BACKLOG_LIMIT", "8M"}});
  job.pe_count = pe_count;
  return job;
}

TEST_CASE("a PE that is flooded while it waits for something else names the sender") {
  for (const Variant& variant : variants) {
    for (const char* const way : {"messages", "channel", "active messages"}) {
      play(limited(variant, "flood_in_barrier", way, 3), [](const Outcome& outcome) {
        expect_failure(outcome, 1, "PE 1: unread messages have passed the limit of 8 MiB");
        expect_failure(outcome, 1, "MiB from PE 3");
        CHECK_FALSE(mentions(outcome.err, "from PE 2"));
      });
    }
  }
}

TEST_CASE("so do PEs that only send") {
  for (const Variant& variant : variants) {
    expect_failure(limited(variant, "only_sending", "each other", 2), 1, "MPSYSTEM_BACKLOG_LIMIT");
    expect_failure(limited(variant, "only_sending", "itself", 1), 1, "MiB from PE 1");
  }
}

TEST_CASE("by default the limit is a quarter of the memory, and less once that is running out") {
  const bool granted = run(Command{.arguments = {"unshare", "-rm", "true"}}).status == 0;
  if (!can_run(granted, "no mount namespaces")) return;
  const auto on_host_with = [](const std::string& meminfo) {
    const Scratch files;
    files.write("meminfo", meminfo);
    Job job = scene(variants.front(), "flood_in_barrier", "messages");
    job.arguments.insert(job.arguments.begin(), {"unshare", "-rm", "sh", "-c",
                                                 R"(mount --bind "$0" /proc/meminfo && exec "$@")",
                                                 files.path("meminfo")});
    return job;
  };
  expect_failure(on_host_with("MemTotal: 131072 kB\nMemAvailable: 100000 kB\n"), 1,
                 "passed the limit of 32 MiB");
  expect_failure(on_host_with("MemTotal: 131072 kB\nMemAvailable: 5000 kB\n"), 1,
                 "its host is running out of memory, and unread messages take 16 MiB");
}

TEST_CASE("reaching the limit loses nothing, and receiving cures it") {
  expect_success(limited(variants.front(), "flood_recovery", "", 1), "");
}

TEST_CASE("active messages and channels go on after it too") {
  expect_success(limited(variants.front(), "active_recovery", "", 1), "7\n");
  expect_success(limited(variants.front(), "channel_recovery", "", 1), "7\n");
}

TEST_CASE("a collective that it has cut short cannot be repeated") {
  expect_failure(limited(variants.front(), "collective_recovery", "", 2), 1,
                 "PE 1: all_reduce: an earlier collective failed midway");
}

TEST_CASE("a PE that is flooded while it quits keeps no backlog") {
  for (const Variant& variant : variants) {
    expect_success(limited(variant, "flood_in_quit", "", 2), "");
  }
}

}  // namespace
}  // namespace mpsystem::testing
