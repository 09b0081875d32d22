// What a PE notes down as it runs, in the form in which it travels to the main PE.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "mpsystem/base/opcodes.h"
#include "mpsystem/work/ledger.h"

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

// The process may be killed between any two instructions. Earlier stores then come before this one,
// and later stores after it.
template <typename Word>
void publish(Word& word, std::type_identity_t<Word> value) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  word = value;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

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
  Time waited = 0;  // in the library
  Time worked = 0;  // unless the judge is Judge::waits
  work::Judge judge = work::Judge::waits;
  std::uint32_t shared_waits = 0;    // 1 if threads may have sent and received while others waited
  std::uint64_t message_frames = 0;  // frames sent that carried the runtime's messages
  std::uint64_t sleeps = 0;
  std::uint64_t messages_discarded = 0;
  std::uint64_t bytes_discarded = 0;
  std::uint64_t name_count = 0;  // of NameTotals
  std::uint64_t cell_count = 0;  // these three are the span ring's
  std::uint64_t cells_written = 0;
  std::uint64_t spans_begun = 0;
  std::uint64_t dropped_spans = 0;
  // 1 if it was ended by force: frames, sleeps and discards are unknown.
  std::uint64_t cut_short = 0;
  std::uint64_t incarnation = 0;
  ClockReadings clock{};
  Time wall_clock_lead = 0;  // how far the time of day is ahead of the steady clock
};

// The call in which a thread waits.
enum class Blocked : std::uint8_t { send, recv, wait, flush };

// A stretch of a PE's time.
struct Span {
  // `text` marks a cell of the ring that holds no span.
  enum class Kind : std::uint8_t { send, recv, wait, work, named, unfinished, text };

  Kind kind = Kind::wait;
  Blocked call = Blocked::wait;  // of a wait
  std::uint16_t opcode = 0;
  Pe peer = 0;
  std::uint32_t size = 0;     // of a message, or of a name
  std::uint32_t ordinal = 0;  // the low half of the number of earlier messages in its Direction
  Time begin = 0;
  Time end = 0;

  [[nodiscard]] bool is_message() const { return kind == Kind::send || kind == Kind::recv; }
  [[nodiscard]] bool is_named() const { return kind == Kind::named || kind == Kind::unfinished; }
};

// One PE's messages to and from one peer under one opcode.
struct PeerTraffic {
  struct Direction {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    // Counted from 0, the messages in the trace are those from the first up to the second.
    std::uint64_t traced_begin = 0;
    std::uint64_t traced_end = 0;
  };

  Pe peer = 0;
  Opcode opcode = 0;
  Direction sent;
  Direction received;
  std::uint64_t refusals = 0;

  Direction& direction(Span::Kind kind) { return kind == Span::Kind::send ? sent : received; }
};

// The spans of one name.
struct NameTotal {
  // One more entry counts all further names together.
  static constexpr std::size_t max_names = 256;

  work::Name name;
  std::uint64_t count = 0;
  Time time = 0;
};

// Travels as the Totals, each NameTotal, and each PeerTraffic.
struct Summary {
  Totals totals;
  std::vector<NameTotal> names;
  std::vector<PeerTraffic> traffic;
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
  summary.names.resize(summary.totals.name_count);
  for (NameTotal& total : summary.names) take_record(blob, total);
  for (PeerTraffic traffic; take_record(blob, traffic);) summary.traffic.push_back(traffic);
  return summary;
}

}  // namespace mpsystem::observe
