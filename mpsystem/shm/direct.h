// A copy straight from the buffer of a send to that of a recv. The receiver reads the first half
// while the sender writes the second. body.h has the states.
#pragma once

#include "mpsystem/shm/outlet.h"
#include "mpsystem/shm/patience.h"

namespace mpsystem::shm {

// From this size on, it is faster than a copy into the pool and another out.
std::size_t default_direct_size();

class DirectWriter {
 public:
  // Messages below `least_size` are never offered, and nor is any if that is 0.
  DirectWriter(const Local& local, std::size_t to, std::size_t least_size);

  // Whether to offer this message. Each offer that fails doubles the number that are passed over.
  bool worth_offering(std::size_t size) {
    return size >= least_size_ && least_size_ != 0 && worth_offering();
  }

  // `outlet` has room for the offer. Returns whether the message was delivered. Either way, the
  // receiver has no more use for `payload`.
  bool send(Outlet& outlet, Opcode opcode, Bytes payload, Patience& patience);

 private:
  bool worth_offering();
  [[nodiscard]] DirectState::Phase phase() const { return control_.direct.load().phase; }
  bool conclude();

  Pacing& pacing_;
  BodyControl& control_;
  Mailbox& receiver_;
  RemoteMemory memory_;
  std::size_t least_size_;
  std::uint32_t serial_ = 0;
  unsigned backoff_ = 0;
  unsigned to_pass_over_ = 0;
};

class DirectReader {
 public:
  DirectReader(const Local& local, std::size_t from);

  // Whether receive is worth calling. If not, the offer is declined.
  bool consider(const DirectOffer& offer, std::size_t capacity);

  // Returns whether `into` has the message. Either way, the sender can no longer write there.
  bool receive(const DirectOffer& offer, std::byte* into);

 private:
  bool step(const DirectOffer& offer, DirectState::Phase from, DirectState::Phase to);
  void await_write(const DirectOffer& offer);

  const Local& local_;
  BodyControl& control_;
  Mailbox& sender_;
  RemoteMemory memory_;
  WriteGuard guard_;
};

}  // namespace mpsystem::shm
