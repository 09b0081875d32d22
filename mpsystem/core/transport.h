// What carries messages to some of a job's PEs: shared memory, the network, or a user's backend.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "mpsystem/core/backlog.h"
#include "mpsystem/core/handover.h"
#include "mpsystem/core/heap.h"
#include "mpsystem/core/pe_set.h"
#include "mpsystem/core/waiter.h"
#include "mpsystem/extended.h"

namespace mpsystem {

// Each lane has its own order and its own flow control.
enum class Lane : std::uint8_t { data, system };
inline constexpr std::array all_lanes = {Lane::data, Lane::system};

template <typename T>
struct PerLane {
  T data{};
  T system{};

  T& operator[](Lane lane) { return lane == Lane::data ? data : system; }
  const T& operator[](Lane lane) const { return lane == Lane::data ? data : system; }
};

// Whether a sender could have written this; if not, the frame is damaged.
constexpr bool well_formed(Lane lane, Opcode opcode, std::size_t size) {
  return opcode <= opcodes::farewell &&
         size <= (lane == Lane::system ? max_system_message_size : max_message_size);
}

// A step of sync or shutdown, between the main PE and a worker. Each kind passes at most once
// between a pair, so signals need no flow control and nothing holds them up.
struct Signal {
  enum class Kind : std::uint8_t { ready, go, end, quitting };
  static constexpr std::size_t kind_count = 4;
  // The others go from the main PE.
  static constexpr bool goes_to_main(Kind kind) {
    return kind == Kind::ready || kind == Kind::quitting;
  }

  Kind kind = Kind::ready;
  Pe peer = 0;  // the receiver when sending, the sender on arrival
  std::int32_t error = 0;
};

// What a PE's transports share with the code above them.
struct Context {
  Handover handover;
  Activity activity;
  Pulse pulse;
  Pacing pacing;
  Heap heap;
  std::vector<std::uint64_t> frames_sent_to;  // by PE number; [0] is unused
  std::uint64_t frames_arrived = 0;
  std::uint64_t control_frames_sent = 0;
  std::uint64_t messages_discarded = 0;
  std::uint64_t bytes_discarded = 0;
  std::vector<Signal> signals;   // arrived and not yet handled
  std::optional<Ending> ending;  // once a notice has said so
  PeSet farewells;               // the workers whose notices after quit(0) have been taken in
  // The PE is in quit and will read nothing more, so a transport may drop a payload as it comes.
  bool discarding = false;
  std::atomic<bool> woken = false;  // set by whoever calls wake

  void note_farewell(Pe worker) {
    if (!farewells.contains(worker)) farewells.insert(worker);
  }
  void count_discarded(Opcode opcode, std::size_t size) {
    if (opcode == opcodes::farewell) return;  // the runtime never sent it
    ++messages_discarded;
    bytes_discarded += size;
  }
};

class Transport;

// The next message of one lane of one transport, which owns this description of it.
struct Offer {
  Envelope envelope;
  Lane lane = Lane::data;
  Transport* source = nullptr;  // null if it has been set aside
};

struct Look {
  // The sender to serve first in each lane; see place_in_turn.
  PerLane<Pe> turn;
  // A message up to this size may be offered while it is still on its way, to be assembled
  // straight into the caller's buffer.
  std::uint32_t direct_capacity = 0;
  // The previous look found a message, so an expensive poll may be skipped for a few microseconds.
  bool may_skip_poll = false;
  // The caller is blocked with no other transport to watch, so the poll may spin for a moment.
  bool may_spin = false;
};

// The way to one or more PEs.
class Route {
 public:
  Route() = default;
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;
  virtual ~Route() = default;

  // Returns whether it accepted the message. Only a route with its own way to wait acts on
  // WhenFull::wait by itself, and none queues.
  virtual bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, WhenFull when_full) = 0;
  // Memory from which a data message could go to `to` without a copy, if the heap is not that.
  virtual Chunk lend(Pe /*to*/, std::size_t /*capacity*/) { return {}; }
  // As send, for data in a chunk from lend or the heap. If it says yes, it may have taken `chunk`.
  virtual bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size,
                          WhenFull when_full) {
    return send(to, opcode, {chunk.data(), size}, Lane::data, when_full);
  }
  // Whether a refused message would now be accepted. After a no, room ends this PE's sleep.
  virtual bool has_room(Pe to, Lane lane, std::size_t size) = 0;
  virtual void send_signal(const Signal& signal) = 0;
};

class Transport : public Route {
 public:
  [[nodiscard]] virtual bool reaches(Pe pe) const = 0;

  // Advances pending sends, adds signals to the Context, and offers the next message: a system
  // message if there is one, or null. A whole message that was offered can be taken at any time.
  virtual const Offer* poll(Look look) = 0;
  // A word that is zero only when poll would do nothing, or null if there is no such word.
  [[nodiscard]] virtual const std::atomic<std::uint32_t>* news() const { return nullptr; }
  // Copies what `sender` has on offer to `into`, or drops it if that is null. Returns false if it
  // was still on its way and its sender has stalled; it is offered again once it is whole.
  virtual bool take(Lane lane, Pe sender, std::byte* into) = 0;
  // Takes the whole data message that `sender` has on offer by handing over the memory that it is
  // in. If that cannot be done, it returns none and the offer stands.
  virtual Chunk take_in_place(Pe /*sender*/) { return {}; }

  // For the helper thread: advances sends, and leaves any offer standing. Returns whether some are
  // not yet certain to arrive without it.
  virtual bool advance_unattended() = 0;
  // Adds what it holds, and leaves any offer standing. It may look at the network if it `may_poll`.
  virtual void survey(Backlog& /*into*/, bool /*may_poll*/) {}
  // Whether all that was accepted can arrive with no further call.
  [[nodiscard]] virtual bool flushed() const = 0;
  // Sends the system messages that have not left, and discards the data. From here on, only
  // send_signal sends a frame.
  virtual void stop_sending() = 0;
  // Whether, with every frame here and no offer standing, it is safe to destroy.
  [[nodiscard]] virtual bool settled() const { return true; }
  // Whether it is the source of chunks, which may be held after quit.
  [[nodiscard]] virtual bool lends() const { return false; }
};

}  // namespace mpsystem
