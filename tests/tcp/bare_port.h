#pragma once

#include <numeric>
#include <vector>

#include "mpsystem/base/causes.h"
#include "mpsystem/traffic/heap.h"
#include "mpsystem/transport.h"

namespace mpsystem::testing {

// A Port with no engine behind it.
class BarePort final : public Port {
 public:
  BarePort() { frames_arrived_from_.resize(8); }

  void count_discarded(Opcode /*opcode*/, std::size_t /*size*/) override {}
  void deliver(const Cue& cue) override { cues.push_back(cue); }
  void note_unsent() override {}
  void note_progress() override {}
  Chunk allocate(std::size_t size) override {
    if (size > largest) throw_no_memory(main_pe, size);
    return heap_.acquire(size);
  }

  [[nodiscard]] std::uint64_t arrived() const {
    return std::reduce(frames_arrived_from_.begin(), frames_arrived_from_.end());
  }

  std::vector<Cue> cues;
  std::size_t largest = std::size_t{1} << 20;

 private:
  Heap heap_;
};

}  // namespace mpsystem::testing
