// What the harness needs from the way that PEs are run. threads.cc and processes.cc each supply it.
#pragma once

#include <atomic>
#include <cstdint>

#include "tests/harness/harness.h"

namespace mpsystem::testing {

// Memory that all PEs share.
struct Board {
  std::atomic<std::uint64_t> arrivals;
  std::atomic<std::uint64_t> sum;
};

Board& board();

// Runs `body` on the backend of each PE that lives in this process.
void run_local_pes(const Options& options, const BackendBody& body);

}  // namespace mpsystem::testing
