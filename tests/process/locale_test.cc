// Nothing that a program sets for its process changes what the library reads or writes.
#include "tests/process/stage.h"
#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

// French groups digits with a space and has a decimal comma. In Turkish, I is not the capital of i.
Job in_locale(const char* backend, const std::string& name, Environment environment = {}) {
  static const Scratch folder;
  const std::string locale = name + ".UTF-8";
  if (folder.read(locale + "/LC_NUMERIC").empty()) {
    expect_success(
        run(Command{.arguments = {"localedef", "-i", name, "-f", "UTF-8", folder.path(locale)}}),
        "");
  }
  environment["LOCPATH"] = folder.directory();
  Job job = scene({backend, "plain"}, "locale", locale, environment);
  job.pe_count = 3;
  return job;
}

TEST_CASE("a job runs in any locale") {
  for (const char* const backend : {"local", "hybrid", "mpi"}) {
    expect_success(in_locale(backend, "fr_FR", {{"MPSYSTEM_QUIT_TIMEOUT", "20.5"}}), "3\n");
  }
  expect_success(in_locale("local", "tr_TR", {{"MPSYSTEM_RING_SIZE", "64KIB"}}), "3\n");
}

TEST_CASE("a message is in one language") {
  Job job = in_locale("local", "fr_FR");
  job.arguments.insert(job.arguments.begin(), {"env", "MPSYSTEM_TRACE=/no/such/folder"});
  expect_failure(job, 1, "cannot write /no/such/folder: No such file or directory");
}

TEST_CASE("errors and statistics are printed when standard error is a wide stream") {
  const Job job = scene(variants.front(), "wide_errors", "", {{"MPSYSTEM_STATS", "1"}});
  play(job, [](const Outcome& outcome) {
    expect_failure(outcome, 1, "PE 2: on purpose");
    expect_failure(outcome, 1, "discarded by shutdown");
  });
}

TEST_CASE("a job runs with floating-point traps on") {
  for (const char* const backend : {"local", "mpi"}) {
    expect_success(scene({backend, "plain"}, "floating_traps"), "2\n");
  }
}

}  // namespace
}  // namespace mpsystem::testing
