// Checks on how a command ended, for doctest.
#pragma once

#include <doctest/doctest.h>

#include <string>

#include "tests/support/command.h"

namespace mpsystem::testing {

inline bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

inline void expect_success(const Outcome& outcome, const std::string& out) {
  INFO(outcome.describe());
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.status == 0);
  CHECK(outcome.out == out);
  CHECK(outcome.err.empty());
}

inline void expect_failure(const Outcome& outcome, int status, const std::string& message) {
  INFO(outcome.describe());
  INFO("expected on stderr: ", message);
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.status == status);
  CHECK(mentions(outcome.err, message));
}

}  // namespace mpsystem::testing
