#include "mpsystem/services/active_messages.h"

#include <limits>
#include <string>

#include "mpsystem/base/causes.h"
#include "mpsystem/base/pe_number.h"
#include "mpsystem/os/memory.h"
#include "mpsystem/os/process.h"
#include "mpsystem/services/detail/agenda.h"
#include "mpsystem/services/detail/batch.h"
#include "mpsystem/services/detail/routes.h"

namespace mpsystem {

using detail::Batch;
using detail::Exchange;

class ActiveMessages::Batcher {
 public:
  Batcher(Dispatcher& job, Exchange& exchange, Routing routing)
      : job_(job),
        exchange_(exchange),
        next_hops_(detail::next_hops(exchange.engine().info(), routing)),
        places_(os::Mapping::wiped_on_fork(exchange.pe_count() * sizeof(Destination))),
        destinations_(exchange.pe_count()) {
    if (std::exchange(exchange_.mailboxes().batches().claimed, true)) {
      fail("this job has an ActiveMessages already");
    }
  }
  Batcher(const Batcher&) = delete;
  Batcher& operator=(const Batcher&) = delete;
  ~Batcher() {
    exchange_.mailboxes().batches().claimed = false;
    exchange_.stop_waking_for(exchange_.mailboxes().batches());
  }

  void end_waits() { exchange_.wake_for(exchange_.mailboxes().batches()); }

  std::uint16_t add_handler(std::size_t message_size, detail::RunHandler handle) {
    require_idle("add_handler");
    if (handlers_.size() == std::numeric_limits<std::uint16_t>::max()) fail("too many handlers");
    handlers_.push_back({.message_size = message_size, .handle = std::move(handle)});
    return static_cast<std::uint16_t>(handlers_.size());
  }

  detail::OpenRun& open_run(Pe to, std::uint16_t handler, std::size_t size) {
    if (process_.saw_fork() || state_ == State::broken || !is_pe(to) || !is_handler(handler) ||
        size > max_active_message_size) {
      refuse_send(to, handler, size);
    }
    Destination& destination = destination_to(next_hops_[to - 1]);
    const std::size_t length = detail::stride_in_run(size);
    if (!destination.batch.has_room_for_run(length)) make_room(destination, length);
    return filling(destination).open_run(to, handler, size);
  }

  void poll() {
    require_idle("poll");
    handle_arrivals();
    if (!filled_.empty()) {
      ship_all();
      exchange_.engine().flush();
    }
    exchange_.mailboxes().batches().is_stirred = false;
    exchange_.wake_if_more(exchange_.mailboxes().batches());
  }

  // A count taken while handlers run can be zero by accident, so it is only a hint. The count that
  // decides is taken with handlers stopped: no PE resumes until all have given theirs.
  void quiesce() {
    require_idle("quiesce");
    while (count_unhandled(true) != 0 || count_unhandled(false) != 0) {
    }
  }

 private:
  // Lets a PE get on with its own sending however fast batches arrive.
  static constexpr int batches_per_turn = 256;

  enum class State : std::uint8_t { idle, handling, broken };

  struct Entry {
    std::size_t message_size;
    detail::RunHandler handle;
  };

  struct Destination {
    Pe to = 0;
    bool listed = false;  // in filled_
    Batch batch;
  };

  struct Destroy {
    void operator()(Destination* destination) const { std::destroy_at(destination); }
  };

  [[nodiscard]] bool is_pe(Pe pe) const { return mpsystem::is_pe(pe, destinations_.size()); }
  [[nodiscard]] bool is_handler(std::size_t number) const {
    return number >= 1 && number <= handlers_.size();
  }

  Destination& destination_to(Pe pe) {
    return destinations_[pe - 1] ? *destinations_[pe - 1] : add_destination(pe);
  }

  [[gnu::cold, gnu::noinline]] Destination& add_destination(Pe pe) {
    auto* const destination = new (places_.data() + (pe - 1) * sizeof(Destination)) Destination;
    destination->to = pe;
    destinations_[pe - 1].reset(destination);
    return *destination;
  }

  Batch& filling(Destination& destination) {
    if (!std::exchange(destination.listed, true)) filled_.push_back(&destination);
    return destination.batch;
  }

  [[gnu::noinline]] void make_room(Destination& destination, std::size_t length) {
    while (!destination.batch.has_room_for_run(length)) {
      if (destination.batch.empty()) {
        destination.batch.build_in(exchange_.loan(destination.to, Batch::capacity));
      } else if (state_ == State::handling) {
        offer(destination, WhenFull::wait);
      } else {
        ship(destination);
        handle_arrivals();
      }
    }
  }

  // Handlers may add to the batch, or ship it, while this waits for room.
  void ship(Destination& destination) {
    while (!destination.batch.empty() && !offer(destination, WhenFull::refuse)) {
      handle_arrivals();
      exchange_.wait();
    }
  }

  bool offer(Destination& destination, WhenFull when_full) {
    const bool shipped = destination.batch.offer([&](detail::Lease& loan, std::size_t size) {
      return exchange_.send(when_full, destination.to, opcodes::batch, loan, size);
    });
    if (shipped) ++shipped_less_handled_;
    return shipped;
  }

  void ship_all() {
    while (!filled_.empty()) {
      // It stays listed until it is empty, since shipping may throw.
      Destination& destination = *filled_.back();
      if (destination.batch.empty()) {
        filled_.pop_back();
        destination.listed = false;
      } else {
        ship(destination);
      }
    }
  }

  void handle_arrivals() {
    for (int turn = 0; turn < batches_per_turn; ++turn) {
      const detail::Arrival arrival = exchange_.take(exchange_.mailboxes().batches());
      if (!arrival) break;
      const bool forbidden = std::exchange(exchange_.forbids_collectives, true);
      state_ = State::handling;
      try {
        handle_batch(arrival.envelope.sender, arrival.payload);
      } catch (...) {
        exchange_.forbids_collectives = forbidden;
        state_ = State::broken;
        throw;
      }
      exchange_.forbids_collectives = forbidden;
      state_ = State::idle;
      --shipped_less_handled_;
      exchange_.note_movement();  // a handler that waited may have used up our caller's event
    }
    exchange_.look_for_notice();
    exchange_.departures().require_job("an active message");
  }

  void handle_batch(Pe sender, Bytes batch) {
    for (detail::Run run; !batch.empty();) {
      if (!detail::take_run(batch, run) || !is_pe(run.header.pe)) fail_as_damaged(sender);
      const bool forwarded = run.header.forwarded != 0;
      if (forwarded || run.header.pe == exchange_.this_pe()) {
        handle_run(forwarded ? run.header.pe : sender, run);
      } else {
        forward(sender, run);
      }
    }
  }

  void handle_run(Pe origin, const detail::Run& run) {
    const std::size_t size = run.header.message_size;
    const Entry* entry =
        is_handler(run.header.handler) ? &handlers_[run.header.handler - 1U] : nullptr;
    if (entry == nullptr || (entry->message_size != 0 && entry->message_size != size)) {
      fail_for_handler(origin, run.header.handler, size);
    }
    entry->handle(origin, run.messages, size);
  }

  void forward(Pe origin, detail::Run run) {
    Destination& destination = destination_to(std::exchange(run.header.pe, origin));
    run.header.forwarded = 1;
    if (!destination.batch.has_room_for_run(run.messages.size()))
      make_room(destination, run.messages.size());
    filling(destination).append(run);
  }

  void work() {
    handle_arrivals();
    ship_all();
  }

  // The batches of the whole job that have been shipped and not handled.
  std::int64_t count_unhandled(bool works_meanwhile) {
    work();
    std::int64_t count = shipped_less_handled_;
    const detail::Agenda::Handle wave = detail::Agenda::of(exchange_).begin(
        exchange_.roster_of(job_),
        detail::reduction_of(detail::CollectiveKind::quiesce, count, detail::unowned(op::sum), 0));
    for (; works_meanwhile; exchange_.sleep()) {
      work();
      if (wave->agenda().test(*wave)) break;
    }
    wave->agenda().wait(*wave);
    return count;
  }

  void require_idle(const char* call) const {
    if (state_ == State::handling) fail(std::string("a handler may not call ") + call);
    if (state_ == State::broken) fail("messages were lost to an earlier exception");
  }

  [[noreturn, gnu::noinline]] void refuse_send(Pe to, std::uint16_t handler,
                                               std::size_t size) const {
    if (process_.saw_fork()) refuse_child(exchange_.this_pe(), "send");
    if (state_ == State::broken) require_idle("send");
    if (!is_pe(to)) fail(no_such_pe(to, destinations_.size()));
    if (!is_handler(handler)) fail("this handler did not come from add_handler");
    fail(std::to_string(size) + " bytes is over the limit of " +
         std::to_string(max_active_message_size));
  }

  [[noreturn]] void fail_for_handler(Pe origin, std::uint16_t handler, std::size_t size) const {
    fail("PE " + std::to_string(origin) + " has a handler " + std::to_string(handler) + " for " +
         std::to_string(size) + " bytes, and this PE has not");
  }

  [[noreturn]] void fail_as_damaged(Pe sender) const {
    fail("a batch from PE " + std::to_string(sender) + " is damaged");
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw Error(exchange_.this_pe(), "active messages: " + cause);
  }

  Dispatcher& job_;
  Exchange& exchange_;
  os::Process process_;
  std::vector<Pe> next_hops_;
  // For the destinations. A batch may be in shared memory, so a forked child finds them all zeros,
  // with no loan and no run open, and its send comes to open_run.
  os::Mapping places_;
  std::vector<std::unique_ptr<Destination, Destroy>>
      destinations_;                  // by next hop; null until it is first used
  std::vector<Destination*> filled_;  // includes every destination whose batch is not empty
  std::vector<Entry> handlers_;
  std::int64_t shipped_less_handled_ = 0;
  State state_ = State::idle;
};

ActiveMessages::ActiveMessages(Dispatcher& job, Routing routing)
    : batcher_(std::make_unique<Batcher>(job, Exchange::of(job), routing)),
      runs_(job.pe_count() + 1) {}

ActiveMessages::~ActiveMessages() = default;

void ActiveMessages::poll() { batcher_->poll(); }

void ActiveMessages::end_waits() { batcher_->end_waits(); }

void ActiveMessages::quiesce() { batcher_->quiesce(); }

std::uint16_t ActiveMessages::add_run_handler(std::size_t message_size, detail::RunHandler handle) {
  return batcher_->add_handler(message_size, std::move(handle));
}

[[gnu::flatten]] detail::OpenRun& ActiveMessages::open_run(Pe to, std::uint16_t handler,
                                                           std::size_t size) {
  detail::OpenRun& run = batcher_->open_run(to, handler, size);
  runs_[to] = &run;
  return run;
}

}  // namespace mpsystem
