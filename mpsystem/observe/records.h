// What a PE notes down as it runs, in the form in which it travels to the main PE.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "mpsystem/types.h"

namespace mpsystem::observe {

// Nanoseconds on one PE's steady clock.
using Time = std::int64_t;

inline Time read_clock() {
  return Duration(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline Time read_time_of_day() {
  return Duration(std::chrono::system_clock::now().time_since_epoch()).count();
}

// The least distance between the edges of two spans in a trace. Viewers round times, and reject
// spans that then overlap.
inline constexpr Time span_margin = 3;

inline constexpr std::size_t clock_rounds = 16;

// A worker's clock as it got each of the main PE's pings.
using ClockReadings = std::array<Time, clock_rounds>;

// The main PE's clock as it sent a ping and as it got the answer.
struct RoundTrip {
  Time sent = 0;
  Time answered = 0;
};

struct Totals {
  Time began = 0;  // as sync returned; 0 for a PE that has left no records
  Time began_quit = 0;
  Time ended = 0;
  Time waited = 0;
  std::uint64_t message_frames = 0;  // frames sent that carried the runtime's messages
  std::uint64_t sleeps = 0;
  std::uint64_t messages_discarded = 0;
  std::uint64_t bytes_discarded = 0;
  std::uint64_t dropped_spans = 0;
  std::uint64_t cut_short =
      0;  // 1 if it was ended by force: frames, sleeps and discards are unknown
  ClockReadings clock{};
  Time wall_clock_lead = 0;  // how far the time of day is ahead of the steady clock
};

// One PE's messages to and from one peer under one opcode.
struct PeerTraffic {
  struct Direction {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    std::uint64_t traced = 0;  // the first so many are in the trace
  };

  Pe peer = 0;
  Opcode opcode = 0;
  Direction sent;
  Direction received;
  std::uint64_t refusals = 0;
};

// Travels as the Totals followed by each PeerTraffic.
struct Summary {
  Totals totals;
  std::vector<PeerTraffic> traffic;
};

// A stretch of a PE's time that it spent in the library.
struct Span {
  enum class Kind : std::uint32_t { send, recv, blocked_send, blocked_recv, wait, flush };

  Time begin = 0;
  Time end = 0;
  Kind kind = Kind::wait;
  Pe peer = 0;  // the rest is for send and recv
  Opcode opcode = 0;
  std::uint32_t size = 0;
};

template <typename Record>
void append_record(std::vector<std::byte>& blob, const Record& record) {
  static_assert(std::has_unique_object_representations_v<Record>, "padding would travel unset");
  const Bytes bytes = std::as_bytes(std::span(&record, 1));
  blob.insert(blob.end(), bytes.begin(), bytes.end());
}

// Takes a record off the front of `blob`, if it still holds one.
template <typename Record>
bool take_record(Bytes& blob, Record& record) {
  if (blob.size() < sizeof record) return false;
  std::memcpy(&record, blob.data(), sizeof record);
  blob = blob.subspan(sizeof record);
  return true;
}

inline Summary read_summary(Bytes blob) {
  Summary summary;
  take_record(blob, summary.totals);
  for (PeerTraffic traffic; take_record(blob, traffic);) summary.traffic.push_back(traffic);
  return summary;
}

}  // namespace mpsystem::observe
