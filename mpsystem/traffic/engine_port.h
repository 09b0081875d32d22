#pragma once

#include <numeric>

#include "mpsystem/base/fifo.h"
#include "mpsystem/base/opcodes.h"
#include "mpsystem/traffic/heap.h"
#include "mpsystem/transport.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem {

// The engine's side of the Port: it keeps what the transports report.
class EnginePort final : public Port {
 public:
  EnginePort(Heap& heap, Pacing& pacing, Handover& handover)
      : heap_(heap), pacing_(pacing), handover_(handover) {}

  // Before any frame is sent.
  void open(Pe pe_count) {
    frames_sent_to_.assign(pe_count + 1, 0);
    frames_arrived_from_.assign(pe_count + 1, 0);
  }
  // The link's counts begin again, for the peer's next life. The totals keep them at [0].
  void forget(Pe peer) {
    frames_sent_to_[0] += std::exchange(frames_sent_to_[peer], 0);
    frames_arrived_from_[0] += std::exchange(frames_arrived_from_[peer], 0);
  }

  void count_discarded(Opcode opcode, std::size_t size) override {
    if (opcodes::is_engines(opcode)) return;
    ++messages_discarded_;
    bytes_discarded_ += size;
  }
  void deliver(const Cue& cue) override { cues_.push(cue); }
  void note_unsent() override { handover_.note_work(); }
  void note_progress() override { pacing_.progressed = true; }
  Chunk allocate(std::size_t size) override { return heap_.acquire(size); }

  bool take_thoroughness() { return std::exchange(pacing_.next_poll_is_thorough, false); }

  // Those that have arrived and are not yet handled.
  Fifo<Cue>& cues() { return cues_; }

  // For good. What the layers have not read is then discarded with the rest.
  void begin_discarding() {
    discarding_ = true;
    frames_before_quit_ = frames_arrived();
  }

  [[nodiscard]] std::uint64_t frames_sent_to(Pe pe) const { return frames_sent_to_[pe]; }
  [[nodiscard]] std::uint64_t frames_arrived_from(Pe pe) const { return frames_arrived_from_[pe]; }
  [[nodiscard]] std::uint64_t frames_arrived() const {
    return std::reduce(frames_arrived_from_.begin(), frames_arrived_from_.end());
  }
  [[nodiscard]] Counters counters() const {
    const std::uint64_t received = discarding_ ? frames_before_quit_ : frames_arrived();
    return {
        .frames_sent = std::reduce(frames_sent_to_.begin(), frames_sent_to_.end()),
        .control_frames_sent = control_frames_sent_,
        .frames_received = received,
        .frames_drained = frames_arrived() - received,
        .messages_discarded = messages_discarded_,
        .bytes_discarded = bytes_discarded_,
        .sleeps = pacing_.sleeps,
    };
  }

 private:
  Heap& heap_;
  Pacing& pacing_;
  Handover& handover_;
  Fifo<Cue> cues_;
  std::uint64_t frames_before_quit_ = 0;
  std::uint64_t messages_discarded_ = 0;
  std::uint64_t bytes_discarded_ = 0;
};

}  // namespace mpsystem
