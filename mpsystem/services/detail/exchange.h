// How the services of one PE send, receive and wait.
#pragma once

#include <cstdint>

#include "mpsystem/detail/lease.h"
#include "mpsystem/engine/engine.h"
#include "mpsystem/services/detail/departures.h"
#include "mpsystem/services/detail/mailboxes.h"
#include "mpsystem/services/dispatcher.h"

namespace mpsystem::detail {

// Long arrays travel in pieces of about this size, which stay in the cache between copies.
inline constexpr std::size_t piece_size = std::size_t{256} << 10U;

struct CollectiveState {
  std::uint64_t finished = 0;
  std::size_t unpaced = 0;   // bytes since Collective::pace last held the PEs together
  bool forbidden = false;    // inside a collective or a handler
  bool out_of_step = false;  // one has failed midway
};

class Exchange {
 public:
  // Throws Error unless `job` is between sync and quit.
  static Exchange& of(Dispatcher& job);

  explicit Exchange(Engine& engine);

  [[nodiscard]] Engine& engine() const { return engine_; }
  [[nodiscard]] Pe this_pe() const { return this_pe_; }
  [[nodiscard]] Pe pe_count() const { return pe_count_; }
  [[nodiscard]] const Departures& departures() const { return departures_; }
  Mailboxes& mailboxes() { return mailboxes_; }
  CollectiveState& collectives() { return collectives_; }

  bool send(WhenFull when_full, Pe to, Opcode opcode, Bytes payload) {
    return engine_.send_as(Layer::services, to, opcode, payload, when_full);
  }
  // As Engine's. Room is asked for by the send, not the loan.
  Lease loan(Pe to, std::size_t capacity) {
    return {engine_, engine_.loan_as(Layer::services, to, capacity, WhenFull::queue), capacity};
  }
  bool send(WhenFull when_full, Pe to, Opcode opcode, Lease& loan, std::size_t size) {
    return engine_.send_loan_as(Layer::services, to, opcode, loan.chunk(), size, when_full);
  }

  // The next message of `mailbox`, if it has come. A collective's may be copied to `for_short`,
  // which for a few bytes is quicker than borrowing.
  Arrival take(Mailbox& mailbox, Buffer for_short = {});
  // Has the runtime's wait end when a message comes for `mailbox`.
  void wake_for(Mailbox& mailbox);
  // For its reader, when that stops taking: the next wait ends if there may be more.
  void wake_if_more(Mailbox& mailbox);
  // As Engine::note_service_work.
  void note_work(bool any);
  // Advances queued sends, and sorts some arrivals.
  void advance();
  // Brings departures() up to date on the end of the job, and leaves data where it is.
  void look_for_notice();
  // Returns at once if anything has moved since the last wait. So a loop of "look, then wait"
  // misses nothing, whoever took a message in and wherever it went.
  void wait();
  void note_movement() { moved_ = true; }

 private:
  void note_departure(const Arrival& message);

  Engine& engine_;
  Pe this_pe_;
  Pe pe_count_;
  Departures departures_;
  bool moved_ = false;
  bool has_work_ = false;  // as the engine was last told
  Mailboxes mailboxes_;
  CollectiveState collectives_;
};

}  // namespace mpsystem::detail
