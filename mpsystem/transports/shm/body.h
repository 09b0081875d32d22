// How a message travels when it is too large for a record of its ring.
//
// Its *body* goes in one or more parts, each announced by a record. A part lies in the sender's
// pool or, when that has no space for this receiver, in the record. Before any of that, the sender
// may request a direct copy; if that is withdrawn, the parts follow as if it had never been made.
#pragma once

#include "mpsystem/transports/shm/copy_chooser.h"
#include "mpsystem/transports/shm/ring.h"

namespace mpsystem::shm {

struct Part {
  static constexpr std::uint32_t in_record = ~std::uint32_t{0};

  std::uint32_t message_size = 0;
  std::uint32_t length = 0;
  std::uint32_t place = in_record;  // in the pool
  std::uint32_t written = 0;        // when it was announced; BodyControl::written follows the rest
};

struct DirectRequest {
  std::uint32_t message_size = 0;
  std::uint32_t serial = 0;
  std::uint64_t source = 0;  // in the sender's address space
};

// The sender requests and the receiver accepts. Then one compare-and-swap decides: either end may
// withdraw, and the receiver may declare the copy complete.
struct alignas(8) DirectState {
  enum class Phase : std::uint32_t { withdrawn, requested, accepted, complete };

  std::uint32_t serial;
  Phase phase;

  bool operator==(const DirectState&) const = default;
};

// For one ordered pair of PEs. The two counts are of all the bytes that have gone through the pool.
struct BodyControl {
  alignas(line_pair) std::atomic<std::uint64_t> written;
  Progress taken;

  alignas(line_pair) std::atomic<DirectState> direct;
  // In the receiver's address space. Published by accepting.
  std::atomic<std::uint64_t> target;
  std::atomic<std::uint64_t> guard;
  CopyChooser::Choice choice;

  // The receiver tells a sender that has been started again of these: the incarnation for which it
  // has cleared the pair's memory, and that it still holds part of the pool from an earlier one.
  std::atomic<std::uint32_t> greeted;
  std::atomic<bool> pins_pool;

  void clear() {
    written = 0;
    taken.clear();
    direct = DirectState{};
    pins_pool = false;
  }
};
static_assert(std::atomic<DirectState>::is_always_lock_free);

}  // namespace mpsystem::shm
