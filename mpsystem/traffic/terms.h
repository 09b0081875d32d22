// The types in which the engine's own layers ask and are answered.
#pragma once

#include "mpsystem/types.h"

namespace mpsystem {

// What a send does if the receiver has no room.
enum class WhenFull : std::uint8_t {
  refuse,
  // Refuses if there is no room to begin. A large message that has begun may then wait a moment for
  // a receiver that is at work on it, as with `wait`.
  refuse_to_begin,
  wait,
  // The message joins a queue without limit, which every later call advances. Other data for that
  // PE finds no room until the queue is empty. For data only.
  queue,
};

constexpr bool may_wait(WhenFull when_full) {
  return when_full == WhenFull::refuse_to_begin || when_full == WhenFull::wait;
}

// The runtime's messages, since the start.
struct MessageCounts {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;

  void operator+=(const MessageCounts& more) {
    sent += more.sent;
    received += more.received;
  }
};

// Of the messages for one PE that ever had to be queued.
struct QueueCounts {
  std::uint64_t entered = 0;
  std::uint64_t left = 0;
};

// Who ended the job, as the first notice to say so had it.
struct Ending {
  Pe sender = 0;
  std::int64_t error = 0;
};

}  // namespace mpsystem
