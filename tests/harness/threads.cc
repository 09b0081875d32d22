// Each PE is a thread of this process, and MPSYSTEM_PES says how many there are.
#include <cstdlib>
#include <string>
#include <thread>

#include "mpsystem/backends/threads/backend.h"
#include "tests/harness/stage.h"

namespace mpsystem::testing {

Pe job_size() {
  static const Pe size = [] {
    const char* text = secure_getenv("MPSYSTEM_PES");
    return text == nullptr ? 2 : static_cast<Pe>(std::stoul(text));
  }();
  return size;
}

Board& board() {
  static Board shared;
  return shared;
}

void run_local_pes(const Options& options, const BackendBody& body) {
  std::vector<std::jthread> threads;
  for (auto& backend : threads::make_backends(job_size(), Settings::read(options))) {
    threads.emplace_back(body, std::move(backend));
  }
}

}  // namespace mpsystem::testing
