// Runs the scenes of scene.h as jobs.
#pragma once

#include <array>
#include <iostream>

#include "tests/support/expect.h"
#include "tests/support/job.h"

namespace mpsystem::testing {

inline constexpr const char* scenes = "tests/process/scenes";

struct Variant {
  const char* backend;
  const char* mode;
};

// Each transport, and a concurrent job.
inline constexpr std::array variants = {Variant{"local", "plain"}, Variant{"mpi", "plain"},
                                        Variant{"tcp", "plain"}, Variant{"hybrid", "concurrent"}};

inline Job scene(const Variant& variant, const std::string& name, const std::string& argument = "",
                 Environment environment = {}) {
  environment["MODE"] = variant.mode;
  return {.arguments = {scenes, name, argument},
          .backend = variant.backend,
          .layout = usual_layout(variant.backend),
          .environment = std::move(environment)};
}

inline bool can_run(bool able, const char* lack) {
  if (!able) std::cout << "SKIPPED: " << lack << '\n';
  return able;
}

// A failure shows the command.
template <typename Check>
void play(const Job& job, Check check) {
  INFO(shell_line(command_for(job)));
  check(run(job));
}

inline void expect_success(const Job& job, const std::string& out) {
  play(job, [&](const Outcome& outcome) { expect_success(outcome, out); });
}

inline void expect_failure(const Job& job, int status, const std::string& message) {
  play(job, [&](const Outcome& outcome) { expect_failure(outcome, status, message); });
}

}  // namespace mpsystem::testing
