#pragma once

#include <atomic>
#include <exception>

#include "mpsystem/services/detail/plan.h"

namespace mpsystem::detail {

class Agenda;

// One PE's way through the plan of one collective. Its agenda brings it messages, and ends it.
class Collective {
 public:
  Collective(Agenda& agenda, Exchange& exchange) : agenda_(agenda), exchange_(exchange) {}

  // Lets go of what is the caller's. It may then be prepared again.
  void reset() {
    withdraw();
    is_under_way = false;
    error = nullptr;
    reduction_.operation.reset();
    next_ = 0;
    has_received_ = false;
    queued_for_ = noted_as_awaited = 0;
  }
  void prepare(GroupRecord& group, std::uint64_t number, Signature signature,
               const Reduction& reduction);
  void make_plan(const Roster& roster, const Operands& operands) { plan_.make(roster, operands); }

  [[nodiscard]] Agenda& agenda() const { return agenda_; }
  [[nodiscard]] GroupRecord& group() const { return *group_; }
  [[nodiscard]] const CollectiveCall& call() const { return call_; }

  // Takes steps until one needs a message, or a queue to move. Returns whether none is left.
  bool proceed();
  // After a no.
  [[nodiscard]] Pe awaited() const { return queued_for_ != 0 ? queued_for_ : step().peer; }
  [[nodiscard]] bool awaits_message() const { return queued_for_ == 0; }
  [[nodiscard]] bool awaits_message_from(Pe pe) const {
    return awaits_message() && awaited() == pe;
  }
  // Takes the step that awaits this message. Returns false if the sender had another size in mind.
  [[nodiscard]] bool accept(const Arrival& message);

  [[nodiscard]] bool has_received() const { return has_received_; }
  // After this, a peer that is fetching the caller's data throws it away.
  void withdraw() {
    if (mark_.load(std::memory_order_relaxed) != 0) mark_ = 0;
  }

  // The agenda's.
  bool is_under_way = false;   // or waiting in line
  bool ended_flushed = false;  // nothing that this PE had sent needed another call
  Pe noted_as_awaited = 0;
  std::exception_ptr error;

 private:
  [[nodiscard]] const Plan::Step& step() const { return plan_.steps()[next_]; }
  void send(Pe to, Opcode opcode, Bytes data);
  void expose(Pe to, Bytes data);
  bool accept_about_fetch(Bytes data);

  Agenda& agenda_;
  Exchange& exchange_;
  GroupRecord* group_ = nullptr;
  CollectiveCall call_;
  Opcode opcode_ = 0;
  Reduction reduction_;
  Plan plan_;
  std::size_t next_ = 0;
  bool has_received_ = false;
  std::atomic<std::uint64_t> mark_ = 0;  // as in Exposure
  bool was_fetched_ = false;             // what it last exposed
  bool has_fetched_ = false;             // what it last tried to
  // It sends no more until its last message has left the queue, if that had to join one.
  Pe queued_for_ = 0;
  std::uint64_t queued_ = 0;  // as QueueCounts::entered
};

}  // namespace mpsystem::detail
