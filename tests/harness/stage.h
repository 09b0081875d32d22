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

using OwningBody = std::function<void(std::unique_ptr<MPSystem>)>;

// Runs `body` on each PE that lives in this process.
void run_local_pes(const Options& options, const OwningBody& body);

}  // namespace mpsystem::testing
