// A copy straight from the buffer of a send to that of a recv. The receiver reads the first half
// while the sender writes the second. body.h has the states.
#pragma once

#include "mpsystem/transports/shm/producer.h"
#include "mpsystem/transports/shm/wait_budget.h"

namespace mpsystem::shm {

class DirectWriter {
 public:
  // Messages below `least_size` are never requested, and nor is any if that is 0. With none, the
  // receiver chooses.
  DirectWriter(const OwnEnd& own, std::size_t to, std::optional<std::size_t> least_size);

  // Whether to request this message. Each request that fails doubles the number that are passed
  // over.
  bool worth_requesting(std::size_t size) {
    const bool wanted = least_size_ ? size >= *least_size_ && *least_size_ != 0
                                    : CopyChooser::wants_direct(control_.choice, size);
    return wanted && worth_requesting();
  }

  // `producer` has room for the request. Returns whether the message was delivered. Either way, the
  // receiver has no more use for `payload`.
  bool send(Producer& producer, Opcode opcode, Bytes payload, WaitBudget& budget);

 private:
  bool worth_requesting();
  [[nodiscard]] DirectState::Phase phase() const { return control_.direct.load().phase; }
  bool conclude();

  Pacing& pacing_;
  BodyControl& control_;
  ControlBlock& receiver_;
  RemoteMemory memory_;
  std::optional<std::size_t> least_size_;
  std::uint32_t serial_ = 0;
  unsigned backoff_ = 0;
  unsigned to_pass_over_ = 0;
};

class DirectReader {
 public:
  DirectReader(const OwnEnd& own, std::size_t from_slot, Pe from);

  // Whether receive is worth calling. If not, the request is declined.
  bool consider(const DirectRequest& request, std::size_t capacity);

  // Returns whether `into` has the message. Either way, the sender can no longer write there.
  bool receive(const DirectRequest& request, std::byte* into);

 private:
  bool step(const DirectRequest& request, DirectState::Phase from, DirectState::Phase to);
  void await_write(const DirectRequest& request);

  const OwnEnd& own_;
  BodyControl& control_;
  Pe from_;
  ControlBlock& sender_;
  RemoteMemory memory_;
  WriteGuard guard_;
};

}  // namespace mpsystem::shm
