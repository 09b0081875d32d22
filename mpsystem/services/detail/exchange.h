// How the services of one PE send, receive and wait.
#pragma once

#include <cstdint>

#include "mpsystem/detail/lease.h"
#include "mpsystem/engine/engine.h"
#include "mpsystem/services/detail/departures.h"
#include "mpsystem/services/detail/mailboxes.h"
#include "mpsystem/services/detail/roster.h"
#include "mpsystem/services/group.h"
#include "mpsystem/traffic/traffic.h"

namespace mpsystem::detail {

// Long arrays travel in pieces of this size, which stay in the cache between copies. It leaves room
// for a collective's own bytes within a power of two.
inline constexpr std::size_t piece_size = (std::size_t{256} << 10U) - 64;

// A call that must not wait returns after this many, however fast they come.
inline constexpr int arrivals_per_call = 64;

[[noreturn]] void refuse_moved_group();

// What goes on whichever service waits.
class Ongoing {
 public:
  Ongoing() = default;
  Ongoing(const Ongoing&) = delete;
  Ongoing& operator=(const Ongoing&) = delete;
  virtual ~Ongoing() = default;

  virtual void advance() = 0;
};

class Exchange {
 public:
  // Throws Error unless the job is between sync and quit.
  static Exchange& of(Scope scope) {
    Dispatcher* const job = scope.job_;
    return job != nullptr && job->exchange_ && job->engine_->is_running() ? *job->exchange_
                                                                          : make_for(job);
  }

  explicit Exchange(Engine& engine);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { collectives.reset(); }

  [[nodiscard]] Engine& engine() const { return engine_; }
  [[nodiscard]] Pe this_pe() const { return this_pe_; }
  [[nodiscard]] Pe pe_count() const { return job_.pe_count; }
  [[nodiscard]] const Departures& departures() const { return departures_; }
  Mailboxes& mailboxes() { return mailboxes_; }
  const Roster& roster_of(Scope scope) {
    if (scope.roster_ != nullptr) return *scope.roster_;
    return everyone_ ? *everyone_ : everyone_.emplace(engine_);
  }
  [[nodiscard]] bool shares_memory_with(Pe pe) const {
    return job_.shared_memory && job_.hosts[pe - 1] == job_.hosts[this_pe_ - 1];
  }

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

  // Sends, or queues, the `size` bytes that `build` writes at the place that it is given.
  template <typename Build>
  void send_built(Pe to, Opcode opcode, std::size_t size, Build build) {
    if (size <= longest_staged || stages(to, size)) {
      build(staged_.data());
      send(WhenFull::queue, to, opcode, {staged_.data(), size});
    } else {
      Lease message = loan(to, size);
      build(message.bytes().data());
      send(WhenFull::queue, to, opcode, message, size);
    }
  }
  // As Traffic's.
  [[nodiscard]] QueueCounts queued_for(Pe to) const {
    return engine_.with_traffic([to](Traffic& traffic) { return traffic.queued_for(to); });
  }
  [[nodiscard]] bool has_left_queue(Pe to, std::uint64_t entered) const {
    return engine_.with_traffic(
        [&](Traffic& traffic) { return traffic.has_left_queue(to, entered); });
  }
  // The services keep a message of `sender`'s in so many bytes. As BacklogLimit::add_or_fail.
  void hold(Pe sender, std::size_t bytes);
  void stop_holding(Pe sender, std::size_t bytes);
  template <typename Action>
  auto with_roll_call(Action action) {
    return engine_.with_traffic([&](Traffic& traffic) { return action(traffic.roll_call()); });
  }
  // As in GroupRecord.
  [[nodiscard]] Pe lost_member_of(const GroupRecord& group) const {
    return job_.peer_opcode ? engine_.with_traffic([&](Traffic&) { return group.lost_member; }) : 0;
  }
  // Throws Interrupted, naming `waiter`, if there is one.
  void require_members(const GroupRecord& group, std::string_view waiter) const;
  // Has departures() learn when `peer` quits.
  void watch(Pe peer);

  // The next message of `mailbox`, if it has come. A collective's may be copied to `for_short`,
  // which for a few bytes is quicker than borrowing.
  Arrival take(Mailbox& mailbox, Buffer for_short = {});
  // Has the runtime's wait end when a message comes for `mailbox`.
  void wake_for(Mailbox& mailbox);
  void stop_waking_for(Mailbox& mailbox);
  // Its reader has something new to see to.
  void stir(Mailbox& mailbox);
  // For its reader, when that stops taking: the next wait ends if there may be more.
  void wake_if_more(Mailbox& mailbox);
  // As Traffic::note_service_work.
  void note_work(bool any);
  // Advances queued sends, and sorts some arrivals.
  void advance();
  // Brings departures() up to date on the end of the job, and leaves data where it is.
  void look_for_notice();
  void note_ending(const std::optional<Ending>& ending) {
    if (ending) departures_.note_ending(*ending);
  }
  // Returns at once if anything has moved since the last wait. So a loop of "look, then wait"
  // misses nothing, whoever took a message in and wherever it went.
  void wait();
  // The same, but it leaves the collectives to the caller.
  void sleep();
  void note_movement() { moved_ = true; }

  std::unique_ptr<Ongoing> collectives;  // from the first on
  bool forbids_collectives = false;      // inside a collective or a handler

 private:
  // Copying this much once more costs less than a loan.
  static constexpr std::size_t longest_staged = 512;

  static Exchange& make_for(Dispatcher* job);
  bool stages(Pe to, std::size_t size);
  bool note_departure(const Arrival& message);

  Engine& engine_;
  const JobInfo& job_;
  Pe this_pe_;

  Departures departures_;
  bool moved_ = false;
  bool has_work_ = false;  // as the engine was last told
  Mailboxes mailboxes_;
  std::vector<Mailbox*> waking_;
  std::optional<Roster> everyone_;
  std::vector<std::byte> staged_;
};

}  // namespace mpsystem::detail
