#include "mpsystem/services/detail/agenda.h"

#include <algorithm>
#include <utility>

#include "mpsystem/services/detail/failures.h"

namespace mpsystem::detail {
namespace {

constexpr std::size_t most_spare = 16;
constexpr std::uint64_t window = 16;

}  // namespace

class Agenda::Busy {
 public:
  explicit Busy(Exchange& exchange) : forbidden_(exchange.forbids_collectives) {
    forbidden_ = true;
  }
  Busy(Exchange& exchange, Signature call) : forbidden_(exchange.forbids_collectives) {
    if (std::exchange(forbidden_, true)) refuse(exchange.this_pe(), call);
  }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() { forbidden_ = false; }

  [[noreturn, gnu::cold, gnu::noinline]] static void refuse(Pe pe, Signature call) {
    throw Error(pe, call.name() + ": called from a handler or from another collective");
  }

 private:
  bool& forbidden_;
};

Agenda::Agenda(Exchange& exchange)
    : exchange_(exchange),
      engine_(exchange.engine()),
      mailbox_(exchange.mailboxes().collectives()),
      early_(exchange) {
  spare_.reserve(most_spare);
}

Agenda::Handle Agenda::begin(const Roster& roster, const Operands& operands) {
  const Signature signature = check_operands(roster, operands);
  const Busy busy(exchange_, signature);
  GroupRecord& group = roster.record();

  if (spare_.empty()) spare_.push_back(std::make_unique<Collective>(*this, exchange_));
  Handle collective(spare_.back().release());
  spare_.pop_back();
  ++unreleased_;
  const auto line = lines_.empty() ? lines_.end() : lines_.find(group.id);
  const bool has_line = line != lines_.end();
  collective->prepare(group, (has_line ? line->second.back()->call().number : group.begun) + 1,
                      signature, operands.reduction);
  collective->make_plan(roster, operands);
  if (!has_line && is_in_window(collective->call())) {
    launch(*collective);
  } else {
    if (group.has_failed_by(collective->call().number)) refuse(group, signature);
    lines_[group.id].push_back(collective.get());
    ++in_lines_;
    collective->is_under_way = true;
  }
  return collective;
}

inline bool Agenda::is_in_window(const CollectiveCall& call) const {
  return std::ranges::none_of(under_way_, [&](const Collective* each) {
    return each->call().group == call.group && each->call().number + window <= call.number;
  });
}

inline void Agenda::launch(Collective& collective) {
  GroupRecord& group = collective.group();
  const CollectiveCall& call = collective.call();
  if (under_way_.size() == under_way_.capacity()) under_way_.reserve(2 * under_way_.size() + 1);
  engine_.with_traffic([&](Traffic& traffic) {
    exchange_.note_ending(traffic.links().ending());
    if (group.lost_member != 0) {
      traffic.roll_call().fail(group, {Report::Kind::bereft, group.lost_member, 0, call});
    }
    if (exchange_.departures().job_ending() || group.has_failed_by(call.number)) {
      refuse(group, call.signature);
    }
    traffic.roll_call().begin(group, call.signature);
  });
  collective.is_under_way = true;
  under_way_.push_back(&collective);

  const auto dissent = early_.empty() ? EarlyMessages::Dissent{} : early_.find_dissent(call);
  if (dissent.sender != 0) {
    disagree(group, call, dissent.sender, dissent.signature);
  } else {
    run(collective);
  }
}

// Returns whether there were any. A launch may end others of its group, so each begins the search
// again.
[[gnu::noinline]] bool Agenda::launch_from_lines() {
  for (bool any = false;; any = true) {
    const auto line = std::ranges::find_if(
        lines_, [this](const auto& each) { return is_in_window(each.second.front()->call()); });
    if (line == lines_.end()) return any;
    Collective& first = *line->second.front();
    line->second.pop_front();
    if (line->second.empty()) lines_.erase(line);
    --in_lines_;
    first.is_under_way = false;
    try {
      launch(first);
    } catch (const Error&) {
      if (first.is_under_way) throw;
      first.error = std::current_exception();
      ++ended_;
    }
  }
}

[[gnu::cold, gnu::noinline]] void Agenda::refuse(const GroupRecord& group,
                                                 Signature signature) const {
  exchange_.departures().require_job(signature.name());
  std::rethrow_exception(error_in(group, signature, exchange_.this_pe()));
}

void Agenda::refuse_nesting(Signature call) const { Busy::refuse(exchange_.this_pe(), call); }

bool Agenda::test(Collective& collective) {
  if (collective.is_under_way) {
    const Busy busy(exchange_, collective.call().signature);
    advance_until_over(&collective);
  }
  if (collective.error) std::rethrow_exception(collective.error);
  return !collective.is_under_way;
}

void Agenda::wait(Collective& collective) {
  while (!test(collective)) exchange_.sleep();
  if (!collective.ended_flushed) engine_.flush();
}

void Agenda::advance() {
  if (under_way_.empty() || exchange_.forbids_collectives) return;
  const Busy busy(exchange_);
  advance_until_over(nullptr);
}

void Agenda::release(Collective& collective) noexcept {
  std::unique_ptr<Collective> owned(&collective);
  --unreleased_;
  try {
    if (collective.is_under_way) {
      const std::uint64_t others_ended = ended_ + 1;
      fail(collective.group(),
           {.kind = Report::Kind::gave_up, .pe = exchange_.this_pe(), .call = collective.call()});
      if (ended_ != others_ended) exchange_.stir(mailbox_);
    }
  } catch (const std::exception&) {
    // This PE has quit, or is a forked child, so no collective will be looked at again.
    std::erase(under_way_, &collective);
    lines_.clear();
    in_lines_ = 0;
  }
  if (unreleased_ == 0 && mailbox_.wakes) exchange_.stop_waking_for(mailbox_);
  collective.reset();
  if (spare_.size() < most_spare) spare_.push_back(std::move(owned));
}

void Agenda::wake_runtime() {
  if (!mailbox_.wakes) exchange_.wake_for(mailbox_);
}

// It stops when `wanted` is over, so that messages for later ones stay under flow control.
void Agenda::advance_until_over(const Collective* wanted) {
  const std::uint64_t ended_before = ended_;
  const auto is_over = [&] { return wanted != nullptr && !wanted->is_under_way; };
  for (int turn = 0; turn < arrivals_per_call && !is_over(); ++turn) {
    Arrival message = exchange_.take(mailbox_, short_message_);
    if (!message) break;
    deliver(std::move(message));
  }
  do {
    if (!under_way_.empty()) review();
  } while (!lines_.empty() && launch_from_lines());
  if (!mailbox_.wakes) return;
  // Those that have ended, and that the caller has yet to test.
  const std::size_t own = is_over() ? 1 : 0;
  mailbox_.is_stirred = unreleased_ > under_way_.size() + in_lines_ + own;
  if (ended_ > ended_before + own) exchange_.stir(mailbox_);
  exchange_.wake_if_more(mailbox_);
}

void Agenda::deliver(Arrival message) {
  const Pe sender = message.envelope.sender;
  if (message.envelope.opcode == opcodes::report) {
    return hear(message.read_end<Report>(exchange_.this_pe()));
  }
  const auto call = message.read_end<CollectiveCall>(exchange_.this_pe());
  Collective* const collective = find(call);
  if (collective == nullptr) {
    GroupRecord& group = record_of(call.group);
    if (group.has_failed_by(call.number)) return;
    if (exchange_.lost_member_of(group) != 0) return;
    if (call.number > group.begun) return early_.keep(call, std::move(message));
    const Signature own = exchange_.with_roll_call(
        [&](RollCall& roll) { return roll.log().signature_of(call.group, call.number); });
    disagree(group, {call.group, call.number, own}, sender, call.signature);
  } else if (call.signature != collective->call().signature) {
    disagree(collective->group(), collective->call(), sender, call.signature);
  } else if (collective->awaits_message_from(sender)) {
    run(*collective, &message);
  } else {
    early_.keep(call, std::move(message));
  }
}

void Agenda::hear(const Report& report) {
  if (report.kind == Report::Kind::room) {
    return for_each_under_way([&](Collective& collective) {
      if (!collective.awaits_message() && collective.awaited() == report.pe) run(collective);
    });
  }
  if (report.kind != Report::Kind::called) return fail(record_of(report.call.group), report);
  Collective* const collective = find(report.call);
  if (collective == nullptr) return;
  // A PE that has forgotten its call has finished it, so all that it sent is here.
  const Signature theirs = report.call.signature;
  if (theirs.is_known() ? theirs != collective->call().signature
                        : collective->awaits_message_from(report.pe)) {
    disagree(collective->group(), collective->call(), report.pe, theirs);
  }
}

// Takes it as far as it can go. What it throws is its own failure, whichever is being tested.
void Agenda::run(Collective& collective, const Arrival* awaited) {
  const CollectiveCall& call = collective.call();
  const auto accept = [&](const Arrival& message) {
    if (collective.accept(message)) return true;
    disagree(collective.group(), call, message.envelope.sender, call.signature);
    return false;
  };
  try {
    if (awaited != nullptr && !accept(*awaited)) return;
    while (!collective.proceed()) {
      if (early_.empty() || !collective.awaits_message()) return;
      const Arrival message = early_.take(call, collective.awaited(), short_message_);
      if (!message || !accept(message)) return;
    }
    end(collective, nullptr);
  } catch (...) {
    if (!collective.is_under_way) throw;
    end(collective, std::current_exception());
    fail(collective.group(),
         {.kind = Report::Kind::gave_up, .pe = exchange_.this_pe(), .call = call});
  }
}

// Ends those that wait in vain, and tells the engine for whom the others wait.
void Agenda::review() {
  exchange_.look_for_notice();
  const Departures& departures = exchange_.departures();
  if (std::exchange(changes_seen_, departures.changes()) != departures.changes()) fail_for_losses();
  for_each_under_way([&](Collective& collective) {
    const Pe awaited = collective.awaited();
    if (departures.job_ending()) {
      end(collective,
          std::make_exception_ptr(departures.for_ending(collective.call().signature.name())));
    } else if (collective.awaits_message() && mailbox_.messages.empty() &&
               departures.is_gone(awaited)) {
      fail(collective.group(),
           {.kind = Report::Kind::missed, .pe = awaited, .call = collective.call()});
    }
  });
  exchange_.with_roll_call([&](RollCall& roll) {
    for (Collective* const collective : under_way_) {
      const Pe awaited = collective->awaited();
      if (std::exchange(collective->noted_as_awaited, awaited) == awaited) continue;
      roll.note_wait(collective->call(), awaited);
    }
    roll.check_alarm();
  });
}

// Every member hears of a loss, so none need wait to see whether it could have finished.
void Agenda::fail_for_losses() {
  for_each_under_way([&](Collective& collective) {
    if (const Pe lost = exchange_.lost_member_of(collective.group())) {
      fail(collective.group(), {Report::Kind::bereft, lost, 0, collective.call()});
    }
  });
}

Collective* Agenda::find(const CollectiveCall& call) const {
  const auto found = std::ranges::find_if(under_way_, [&](const Collective* each) {
    return each->call().is_for_same_collective(call);
  });
  return found != under_way_.end() ? *found : nullptr;
}

GroupRecord& Agenda::record_of(GroupId group) {
  if (!under_way_.empty() && under_way_.front()->group().id == group) {
    return under_way_.front()->group();
  }
  return *exchange_.with_roll_call([&](RollCall& roll) { return &roll.log().group(group); });
}

void Agenda::disagree(GroupRecord& group, const CollectiveCall& own, Pe other, Signature others) {
  fail(group, {Report::Kind::disagreed, exchange_.this_pe(), other, own, others});
}

void Agenda::fail(GroupRecord& group, const Report& failure) {
  exchange_.with_roll_call([&](RollCall& roll) { roll.fail(group, failure); });
  for_each_under_way([&](Collective& collective) {
    if (&collective.group() != &group || !group.has_failed_by(collective.call().number)) return;
    end(collective, error_in(group, collective.call().signature, exchange_.this_pe()));
  });
  early_.drop_from(failure.call);
  const auto line = lines_.find(group.id);
  if (line == lines_.end()) return;
  for (auto& waiting = line->second;
       !waiting.empty() && group.has_failed_by(waiting.back()->call().number); waiting.pop_back()) {
    Collective& last = *waiting.back();
    last.error = error_in(group, last.call().signature, exchange_.this_pe());
    last.is_under_way = false;
    --in_lines_;
    ++ended_;
  }
  if (line->second.empty()) lines_.erase(line);
}

void Agenda::end(Collective& collective, std::exception_ptr error) {
  under_way_.erase(std::ranges::find(under_way_, &collective));
  ++ended_;
  collective.withdraw();
  collective.is_under_way = false;
  collective.error = std::move(error);
  engine_.with_traffic([&](Traffic& traffic) {
    traffic.roll_call().end(collective.group(), collective.call(), !collective.error);
    // A PE that only sends would never learn that the job is ending.
    if (!collective.has_received()) exchange_.note_ending(traffic.ending());
    collective.ended_flushed = traffic.flushed();
  });
}

// A visit may end the collective and later ones, and never an earlier one.
template <typename Visit>
void Agenda::for_each_under_way(Visit visit) {
  for (std::size_t index = 0; index < under_way_.size();) {
    Collective* const collective = under_way_[index];
    visit(*collective);
    if (collective->is_under_way) ++index;
  }
}

}  // namespace mpsystem::detail
