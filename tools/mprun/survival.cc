#include "tools/mprun/survival.h"

#include <algorithm>

#include "mpsystem/launcher/protocol.h"
#include "mpsystem/os/memory.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {

using launcher::census::Word;
using Stage = Census::Stage;

// A life that is too late for the job is killed as it enlists, or else after this time. Killed
// while it is still being loaded, it could leave a segment of UCX's behind.
constexpr Duration time_for_latecomers = 1s;

Survival::Survival(EventLoop& loop, const Plan& plan, Agents& agents, Starters& starters,
                   Output& output, Verdict& verdict, const TcpJob& tcp, Actions actions)
    : plan_(plan),
      agents_(agents),
      output_(output),
      verdict_(verdict),
      tcp_(tcp),
      actions_(std::move(actions)),
      workers_(plan.pe_count + 1),
      census_(plan, agents, tcp),
      broken_links_(loop, agents, census_, std::bind_front(&Survival::kill, this)),
      recruiter_(loop, plan, agents, starters, output,
                 {std::bind_front(&Survival::on_failed_site, this),
                  std::bind_front(&Survival::may_restart, this), actions_.on_signal_note}),
      latecomers_timer_(loop, [this] { kill_latecomers(); }) {}

bool Survival::may_restart() const {
  return answer_ == Answer::yes && applies() && !census_.is_closed() &&
         restarts_ < plan_.options.restarts;
}

void Survival::on_arrival(Pe pe) {
  recruiter_.note_arrival(pe);
  if (census_.stage_of(pe) == Stage::due ? verdict_.is_forced() : !may_restart()) {
    return agents_.dismiss(pe);
  }
  if (agents_.is_near(pe)) {
    os::FileDescriptor& memory = memories_[tcp_.host_of(agents_.hello_of(pe).rank)];
    if (!memory) memory = os::make_memory_file();
    agents_.send(pe, Message(Kind::host_memory), memory.get());
  }
  launch(pe);
}

void Survival::launch(Pe pe) {
  if (census_.stage_of(pe) != Stage::due) ++restarts_;
  workers_[pe] = {};
  census_.note_launch(pe);
  actions_.launch(pe);
}

void Survival::on_join(Pe pe, bool enlisted) {
  enlisted ? verdict_.note_enlistment(pe) : verdict_.note_join(pe);
  const Answer answer = enlisted ? Answer::yes : Answer::no;
  if (answer_ == Answer::unknown) return settle(answer);
  if (answer == answer_ || workers_[pe].is_excused) return;
  if (census_.is_closed() && !enlisted) {
    answer_ = answer;
    return;
  }
  verdict_.fail(1, "the PEs disagree: some have set a peer opcode, and some have not");
}

void Survival::settle(Answer answer) {
  answer_ = answer;
  for (Loss& loss : std::exchange(undecided_, {})) judge(std::move(loss));
}

void Survival::on_piece(Pe pe, std::string_view piece) {
  std::string& value = workers_[pe].unfinished_value;
  value += piece.substr(1);
  if (piece.front() == launcher::last_piece) hear(pe, std::exchange(value, {}));
}

void Survival::hear(Pe pe, std::string_view value) {
  if (answer_ == Answer::unknown) settle(Answer::yes);  // its report goes another way
  const auto word = static_cast<Word>(value.at(0));
  if (word == Word::close) return close();
  if (word == Word::refuse && census_.incarnation_of(pe) == 0) {
    return verdict_.fail(1, agents_.name_of(pe) + " cannot join the job", Verdict::time_to_explain);
  }
  if (word != Word::enlist) return;
  if (census_.is_closed()) return agents_.send(pe, Message(Kind::kill));
  census_.enlist(pe, value.substr(1));
  if (const std::uint32_t incarnation = census_.incarnation_of(pe); incarnation > 0) {
    output_.say(agents_.name_of(pe) + " is back, after its restart " + std::to_string(incarnation));
  }
}

void Survival::close() {
  for (Pe pe = main_pe; pe <= plan_.pe_count; ++pe) {
    // The workers may have been told to expect it.
    if (census_.stage_of(pe) == Stage::starting) census_.note_loss(pe, 0, false);
    if (census_.stage_of(pe) != Stage::up) excuse(pe);
  }
  census_.close();
  latecomers_timer_.start(time_for_latecomers);
}

void Survival::kill_latecomers() {
  for (Pe pe = main_pe; pe <= plan_.pe_count; ++pe) {
    if (workers_[pe].is_excused) agents_.send(pe, Message(Kind::kill));
  }
}

void Survival::excuse(Pe pe) {
  if (!std::exchange(workers_[pe].is_excused, true)) verdict_.excuse(pe, recruiter_.name_of(pe));
}

bool Survival::on_ending(Pe pe, const Exit& ending, const Otherwise& otherwise) {
  recruiter_.note_group(pe, 0);
  if (workers_[pe].is_excused) return true;
  if (pe == main_pe && answer_ == Answer::unknown) settle(Answer::no);
  const bool is_evicted = ending.phase == Phase::evicted;
  if (pe == main_pe || !applies() || (is_evicted && recruiter_.is_with_main_pe(pe))) return false;
  if (ending.phase == Phase::left && answer_ == Answer::yes) {
    workers_[pe].is_done = true;
    Exit excused = ending;
    excused.status = 0;  // the job's status is the main PE's
    verdict_.note_ending(pe, agents_.name_of(pe), excused);
    return true;
  }
  if (is_evicted) {
    recruiter_.give_up(pe, "it was ended from outside, through its agent");
    return true;
  }
  std::string cause = (ending.phase == Phase::not_run ? "" : "it ") + describe(ending);
  if (ending.phase == Phase::stopped)
    cause = "it was stopped for longer than MPSYSTEM_QUIT_TIMEOUT";
  if (!workers_[pe].cause.empty()) cause = workers_[pe].cause;
  judge({pe, ending.status, cause, ending.phase != Phase::not_run, otherwise});
  return true;
}

bool Survival::on_lost_agent(Pe pe, int error) {
  if (!applies() || recruiter_.is_with_main_pe(pe)) return false;
  recruiter_.give_up(pe, os::means_silence(error) ? "nothing has come from its host " +
                                                        describe_silence(plan_.options.host_timeout)
                                                  : "mprun has lost contact with its agent");
  return true;
}

void Survival::on_failed_site(const std::vector<Pe>& pes, const std::string& cause) {
  for (const Pe pe : pes) {
    const Stage stage = census_.stage_of(pe);
    if (workers_[pe].is_excused) actions_.note_gone(pe, "is lost");  // it may be a latecomer
    if (stage == Stage::down || workers_[pe].is_done) continue;
    const std::string failure = stage == Stage::due ? cause : recruiter_.name_of(pe) + ": " + cause;
    const Otherwise fail = [=, this] {
      verdict_.fail(stage == Stage::due ? cannot_start : 1, failure);
    };
    actions_.note_gone(pe, "is out of contact");
    // A loss that is still undecided stands, but its agent can no longer restart it.
    const auto earlier = std::ranges::find(undecided_, pe, &Loss::pe);
    if (earlier != undecided_.end()) {
      earlier->may_restart_here = false;
    } else {
      recruiter_.is_with_main_pe(pe) ? fail() : judge({pe, 0, cause, false, fail});
    }
  }
}

bool Survival::on_broken_link(Pe pe, Pe peer, std::uint32_t peers_incarnation,
                              const std::string& cause) {
  if (answer_ != Answer::yes) return false;
  broken_links_.note(pe, peer <= plan_.pe_count ? peer : 0, peers_incarnation, cause);
  return true;
}

void Survival::kill(Pe pe, const std::string& cause) {
  if (!applies()) return;
  if (pe == main_pe) return verdict_.fail(1, agents_.name_of(pe) + ": " + cause);
  workers_[pe].cause = cause;
  agents_.send(pe, Message(Kind::kill));
}

void Survival::judge(Loss loss) {
  if (!applies()) return loss.otherwise();
  if (answer_ == Answer::unknown) return undecided_.push_back(std::move(loss));
  const Pe pe = loss.pe;
  const bool restarts = loss.may_restart_here && may_restart();
  census_.note_loss(pe, loss.status, restarts);
  output_.say(recruiter_.name_of(pe) + " is lost: " + loss.cause);
  actions_.note_gone(pe, "is lost: " + loss.cause);
  if (restarts) launch(pe);
  if (census_.is_closed()) excuse(pe);
}

}  // namespace mpsystem::mprun
