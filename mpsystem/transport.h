// What carries messages between PEs: shared memory, MPI, or a backend of your own. docs/backends.md
// is the manual.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "mpsystem/chunk.h"
#include "mpsystem/types.h"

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

// A step of sync or shutdown, between the main PE and a worker. Each kind passes at most once
// between a pair, so cues need no flow control.
struct Cue {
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

// A transport's way to the engine of its PE.
class Port {
 public:
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  // A frame is whatever the transport sends as one, cues included. Shutdown ends when every frame
  // that was counted as sent has been counted as arrived.
  void count_sent(Pe to) { ++frames_sent_to_[to]; }
  void count_arrived(Pe from) { ++frames_arrived_from_[from]; }
  // The frame just sent carries no message.
  void count_as_control() { ++control_frames_sent_; }
  // For a message that stop_sending gives up.
  virtual void count_discarded(Opcode opcode, std::size_t size) = 0;

  virtual void deliver(const Cue& cue) = 0;
  // Something was accepted that needs Transport::advance to leave. This calls the helper thread.
  virtual void note_unsent() = 0;
  // Part of a message has moved, so a waiting PE should not go to sleep yet.
  virtual void note_progress() = 0;

  // Memory for a message. If there is none, it throws an Error, and the message must stay as it is.
  virtual Chunk allocate(std::size_t size) = 0;
  // The PE is in quit and will read nothing more, so a payload may be dropped as it comes.
  [[nodiscard]] bool discarding() const { return discarding_; }

 protected:
  Port() = default;
  ~Port() = default;

  // By PE number.
  std::vector<std::uint64_t> frames_sent_to_;
  std::vector<std::uint64_t> frames_arrived_from_;
  std::uint64_t control_frames_sent_ = 0;
  bool discarding_ = false;
};

class Transport;

// The next message of one lane of one transport, which owns this description of it.
struct Offer {
  Envelope envelope;
  Lane lane = Lane::data;
  Transport* source = nullptr;  // null once the engine holds the message itself
};

struct PollRequest {
  // The sender to serve first in each lane. The others follow in the cyclic order of their numbers.
  PerLane<Pe> turn;

  // The rest are for speed, and may be ignored.
  // A message up to this size may be offered while it is still on its way, to be assembled
  // straight into the caller's buffer.
  std::uint32_t direct_capacity = 0;
  // The previous poll found a message, so an expensive one may be skipped for a few microseconds.
  bool may_skip_poll = false;
  // The caller is blocked with no other transport to watch, so the poll may spin for a moment.
  bool may_spin = false;
  // The caller has been waiting, and may sleep next, so nothing may be skipped.
  bool thorough = false;
};

// What lies between one PE and its peers, for a status line.
struct Survey {
  struct Unread {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  void add_unread(Pe sender, std::size_t size) {
    ++unread[sender].messages;
    unread[sender].bytes += size;
  }

  std::map<Pe, Unread> unread;
  std::map<Pe, std::uint64_t> unsent;   // bytes that were accepted and need this PE to leave
  std::map<Pe, std::uint64_t> refused;  // the size of a message that found no room
};

// Bytes that a PE lets another copy straight from its memory, for as long as the word at
// `mark_address` holds `mark`. The addresses are the owner's.
struct Exposure {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t mark_address = 0;
  std::uint64_t mark = 0;
};

// One thread calls at a time, which may be the helper thread. No call waits for another PE.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  // Accepts the whole message, or refuses it for lack of room. `to` is never this PE, and `opcode`
  // fits in 16 bits. If it `may_wait`, a moment's wait for the receiver is better than a copy.
  virtual bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, bool may_wait) = 0;
  // Whether send would now accept such a message.
  virtual bool has_room(Pe to, Lane lane, std::size_t size) = 0;
  // It cannot refuse, and must not overtake the system messages that were accepted before it.
  virtual void send_cue(const Cue& cue) = 0;
  // Goes on with what was accepted, and leaves any offer standing. Returns whether some of that is
  // not yet certain to arrive without another call.
  virtual bool advance() = 0;
  // Whether all that was accepted can arrive with no further call.
  [[nodiscard]] virtual bool flushed() const = 0;

  // Advances, delivers the cues that have come, and offers the next whole message: a system message
  // if there is one. Null if there is none. What was offered stays its sender's next, until taken.
  virtual const Offer* poll(PollRequest request) = 0;
  // Copies what `sender` has on offer to `into`, or drops it if that is null. Returns true, unless
  // it was still on its way and its sender has stalled; it is then offered again once it is whole.
  virtual bool take(Lane lane, Pe sender, std::byte* into) = 0;

  // The rest are optional. These four save copies.
  // Memory from which a data message could go to `to` without a copy, if Port's is not that.
  virtual Chunk lend(Pe /*to*/, std::size_t /*capacity*/) { return {}; }
  // As send, for data in a chunk from lend or the Port. If it says yes, it may have taken `chunk`.
  // If it is `committed`, a refusal would only move it to a queue.
  virtual bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size,
                          bool /*committed*/) {
    return send(to, opcode, {chunk.data(), size}, Lane::data, false);
  }
  // Takes the whole data message that `sender` has on offer by handing over the memory that it is
  // in. If that cannot be done, it returns none and the offer stands.
  virtual Chunk take_in_place(Pe /*sender*/) { return {}; }
  // Returns whether it has copied them all while the mark stood. It is only for a PE that shares
  // memory with `owner`, and may run beside another thread's call.
  virtual bool fetch(Pe /*owner*/, const Exposure& /*bytes*/, std::byte* /*into*/) { return false; }
  // Whether it is the source of chunks. Those may be held after quit, so it then outlives quit.
  [[nodiscard]] virtual bool lends() const { return false; }

  // Gives a test that is as flushed, but only for what has been accepted for `to` so far. With it,
  // other threads' later sends cannot prolong a flush.
  virtual std::function<bool()> flush_test(Pe /*to*/) {
    return [this] { return flushed(); };
  }

  // The job is ending, so data that has not been counted as sent may be discarded. From here on,
  // only send_cue may count a frame as sent.
  virtual void stop_sending() {}
  // Whether, with every frame here and no offer standing, it is safe to destroy.
  [[nodiscard]] virtual bool settled() const { return flushed(); }

  // For a backend with several transports.
  [[nodiscard]] virtual bool reaches(Pe /*pe*/) const { return true; }
  // A word that is zero only when poll would do nothing, or null if there is no such word.
  [[nodiscard]] virtual const std::atomic<std::uint32_t>* news() const { return nullptr; }
  // Adds what it holds, and leaves any offer standing. It may look at the network if it `may_poll`.
  virtual void survey(Survey& /*into*/, bool /*may_poll*/) {}
};

}  // namespace mpsystem
