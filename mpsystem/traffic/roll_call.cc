#include "mpsystem/traffic/roll_call.h"

#include <numeric>

namespace mpsystem {
namespace {

// The first may ring just after the wait has begun.
constexpr unsigned alarms_before_asking = 2;

}  // namespace

RollCall::RollCall(Pe self, const Links& links, Outbox& outbox, Pacing& pacing)
    : self_(self), links_(links), outbox_(outbox), pacing_(pacing) {
  pacing.on_alarm = [this] { on_alarm(); };
}

void RollCall::note_wait(const CollectiveCall& call, Pe peer) {
  *log_.find(call) = {call, peer};
  if (pacing_.alarm != forever || pacing_.patience == forever) return;
  pacing_.alarm = clock_now() + pacing_.patience;
  pacing_.event_count->notify();  // another thread, or the descriptor, may be set to sleep past it
}

void RollCall::check_alarm() {
  if (pacing_.alarm != forever && clock_now() >= pacing_.alarm) on_alarm();
}

void RollCall::on_alarm() {
  pacing_.alarm = forever;
  for (auto& [call, awaited, alarms] : log_.under_way()) {
    if (awaited == 0 || alarms == alarms_before_asking) continue;
    if (alarms + 1 == alarms_before_asking) {
      ask(awaited, {Question::Kind::inquire, call.group, call.number});
    } else {
      pacing_.alarm = clock_now() + pacing_.patience;
    }
    ++alarms;
  }
  see_off();
  pacing_.progressed = true;  // so the wait looks again before it sleeps
}

void RollCall::fail(GroupRecord& group, const Report& failure) {
  if (group.has_failed_by(failure.call.number)) return;
  group.failure = failure;
  report_to_each(group.askers, failure);
  answer_what_is_due();
}

void RollCall::watch(Pe peer) {
  if (peer == self_ || watched_.contains(peer)) return;
  ask(peer, {Question::Kind::watch});
  watched_.insert(peer);
  see_off();
}

void RollCall::hear(Pe sender, const Question& question) {
  using enum Question::Kind;
  if (question.kind == awaited_past) {
    answers_due_.erase({sender, question.group});
    return;
  }
  if (question.kind == inquire) {
    GroupRecord& group = log_.group(question.group);
    if (!group.askers.contains(sender)) {
      group.askers.insert(sender);
      if (group.failure) report(sender, *group.failure);
    }
  }
  if (question.kind != watch && !answer({sender, question})) {
    unanswered_.push_back({sender, question});
  }
  if (question.kind == await || watchers_.contains(sender)) return;
  watchers_.insert(sender);
  if (has_left_) report(sender, {Report::Kind::left, self_});
}

// Returns whether the question needs nothing more.
bool RollCall::answer(const Asked& asked) {
  const auto [kind, id, number] = asked.question;
  const GroupRecord& group = log_.group(id);
  if (kind == Question::Kind::await) {
    if (!has_left_ && !log_.is_past(group, number)) return false;
    ask(asked.asker, {Question::Kind::awaited_past, id});
    return true;
  }
  if (group.begun < number) return has_left_ || group.failure;
  report(asked.asker, {.kind = Report::Kind::called,
                       .pe = self_,
                       .call = {id, number, log_.signature_of(id, number)}});
  return true;
}

void RollCall::answer_what_is_due() {
  std::erase_if(unanswered_, [this](const Asked& asked) { return answer(asked); });
  see_off();
}

void RollCall::note_change(Pe peer) {
  log_.note_loss(peer);
  if (watchers_.contains(peer)) watchers_.erase(peer);
  if (watched_.contains(peer)) watched_.erase(peer);
  std::erase_if(unanswered_, [peer](const Asked& asked) { return asked.asker == peer; });
  std::erase_if(answers_due_,
                [this](const auto& due) { return log_.group(due.second).lost_member != 0; });
}

void RollCall::leave() {
  has_left_ = true;
  log_.under_way().clear();
  report_to_each(watchers_, {Report::Kind::left, self_});
  answer_what_is_due();
}

std::vector<std::pair<Pe, RollCall::Question>> RollCall::open(Pe pe_count) {
  // A worker could not get past one that this PE has left unfinished.
  for (const CollectiveLog::UnderWay& each : std::exchange(log_.under_way(), {})) {
    GroupRecord& group = log_.group(each.call.group);
    if (each.call.number > group.last_finished) continue;
    fail(group, {.kind = Report::Kind::missed, .pe = self_, .call = each.call});
  }
  std::vector<Pe> everyone(pe_count);
  std::iota(everyone.begin(), everyone.end(), main_pe);
  std::vector<std::pair<Pe, Question>> questions;
  for (const auto& [id, group] : log_.groups()) {
    if (group.last_finished == 0 || group.lost_member != 0) continue;
    for (const Pe member : id == whole_job ? everyone : group.members) {
      if (member == self_) continue;
      questions.emplace_back(member, Question{Question::Kind::await, id, group.last_finished});
      answers_due_.emplace(member, id);
    }
  }
  // Nor could it while it waits for this PE in another group.
  if (!questions.empty()) leave();
  return questions;
}

void RollCall::close() {
  is_closed_ = true;
  pacing_.alarm = forever;
}

void RollCall::ask(Pe peer, const Question& question) {
  if (is_closed_) return;
  outbox_.queue({peer, Lane::data, opcodes::roll_call, std::as_bytes(std::span(&question, 1))});
}

void RollCall::report(Pe to, const Report& report) {
  if (is_closed_) return;
  outbox_.queue({to, Lane::data, opcodes::report, std::as_bytes(std::span(&report, 1))});
}

void RollCall::report_to_each(const PeSet& pes, const Report& report) {
  Pe pe = 0;
  for (std::size_t left = pes.size(); left > 0; --left) {
    pe = pes.first_from(pe + 1);
    this->report(pe, report);
  }
}

// Now, as another thread may be asleep in a wait, with no helper to wake it.
void RollCall::see_off() {
  if (outbox_.has_queued()) outbox_.advance(true);
}

}  // namespace mpsystem
