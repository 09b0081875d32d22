// What the services of one PE share. It sorts their arrivals into mailboxes.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "mpsystem/core/fifo.h"
#include "mpsystem/extended.h"
#include "mpsystem/lease.h"
#include "mpsystem/services/detail/departures.h"
#include "mpsystem/services/dispatcher.h"

namespace mpsystem::detail {

// Long arrays travel in pieces of about this size, which stay in the cache between copies.
inline constexpr std::size_t piece_size = std::size_t{256} << 10U;

struct Arrival {
  Envelope envelope;
  Bytes payload;
  Lease lease;  // holds the payload, unless that was copied to the reader's buffer

  explicit operator bool() const { return envelope.sender != 0; }
};

// Holds the messages that come before their service asks for them, even before it exists.
struct Mailbox {
  Fifo<Arrival> messages;
  bool claimed = false;  // by its one reader
  bool wakes = false;    // its messages end the runtime's wait
};

struct CollectiveState {
  std::atomic<std::uint64_t> finished = 0;  // another thread may quit
  std::size_t unpaced = 0;  // bytes since Collective::pace last held the PEs together
  bool forbidden = false;   // inside a collective or a handler
};

class Exchange {
 public:
  // Throws Error unless `job` is between sync and quit.
  static Exchange& of(Dispatcher& job);
  static Extended& backend_of(Dispatcher& job);

  explicit Exchange(Extended& backend);

  [[nodiscard]] Extended& backend() const { return backend_; }
  [[nodiscard]] Pe this_pe() const { return this_pe_; }
  [[nodiscard]] Pe pe_count() const { return static_cast<Pe>(collective_mailboxes_.size()); }
  [[nodiscard]] const Departures& departures() const { return departures_; }
  CollectiveState& collectives() { return collectives_; }

  bool send(WhenFull when_full, Pe to, Opcode opcode, Bytes payload) {
    return backend_.send_as(Layer::services, to, opcode, payload, when_full);
  }
  // As Extended's. Room is asked for by the send, not the loan.
  Lease loan(Pe to, std::size_t capacity) {
    return {&backend_, backend_.loan_as(Layer::services, to, capacity, WhenFull::queue), capacity};
  }
  bool send(WhenFull when_full, Pe to, Opcode opcode, Lease& loan, std::size_t size) {
    return backend_.send_loan_as(Layer::services, to, opcode, loan.chunk(), size, when_full);
  }

  Mailbox& batch_mailbox() { return batch_mailbox_; }
  Mailbox& termination_mailbox() { return termination_mailbox_; }
  Mailbox& collective_mailbox(Pe from) { return collective_mailboxes_[from - 1]; }
  Mailbox& channel_mailbox(Pe from, std::string_view name);
  void release_channel_mailbox(Pe from, std::string_view name);

  // The next message of `mailbox`, if it has come. A collective's may be copied to `for_short`,
  // which for a few bytes is quicker than borrowing.
  Arrival take(Mailbox& mailbox, Buffer for_short = {});
  // Has the runtime's wait end when a message comes for `mailbox`.
  void wake_for(Mailbox& mailbox);
  // For its reader, when that stops taking: the next wait ends if there may be more.
  void wake_if_more(Mailbox& mailbox);
  // Advances queued sends, and sorts some arrivals.
  void advance();
  // Brings departures() up to date on the end of the job, and leaves data where it is.
  void look_for_notice();
  // Returns at once if anything has moved since the last wait. So a loop of "look, then wait"
  // misses nothing, whoever took a message in and wherever it went.
  void wait();
  void note_movement() { moved_ = true; }

  // Tells every other PE that this one is quitting, after all that it has sent.
  void leave();

 private:
  void note_farewell(const Arrival& message);
  Mailbox& mailbox_for(const Arrival& message);

  Extended& backend_;
  Pe this_pe_;
  Departures departures_;
  bool moved_ = false;

  Mailbox batch_mailbox_;
  Mailbox termination_mailbox_;
  std::vector<Mailbox> collective_mailboxes_;
  std::map<Pe, std::map<std::string, Mailbox, std::less<>>> channel_mailboxes_;
  CollectiveState collectives_;
};

}  // namespace mpsystem::detail
