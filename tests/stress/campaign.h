// The command line of a program that makes many seeded runs: [--runs N] [--seed S]
#pragma once

#include <cstdint>

namespace mpsystem::testing {

struct Campaign {
  std::uint64_t runs = 100;
  std::uint64_t first_seed = 0;  // by default, the time
};

// The whole of main. Returns what `run` returns, or says what went wrong and returns a failure.
int run_campaign(int argc, char** argv, int (*run)(const Campaign&));

}  // namespace mpsystem::testing
