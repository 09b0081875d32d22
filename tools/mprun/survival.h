#pragma once

#include "tools/mprun/broken_links.h"
#include "tools/mprun/recruiter.h"
#include "tools/mprun/verdict.h"

namespace mpsystem::mprun {

// --survive: decides whether the end of a worker is a loss that the job goes on from, and whether
// to start it again. That needs the program to ask too, which is not known until some PE has
// joined.
class Survival {
 public:
  struct Actions {
    std::function<void(Pe)> launch;
    std::function<void(Pe, const std::string& state)> note_gone;  // it may have gone already
    Launcher::NoteHandler on_signal_note;
  };
  // What becomes of the job if it does not survive.
  using Otherwise = std::function<void()>;

  Survival(EventLoop& loop, const Plan& plan, Agents& agents, Starters& starters, Output& output,
           Verdict& verdict, const TcpJob& tcp, Actions actions);

  [[nodiscard]] std::uint32_t incarnation_of(Pe pe) const { return census_.incarnation_of(pe); }
  // Whether the job may be over once no PE is running.
  [[nodiscard]] bool awaits_nobody() const {
    return answer_ == Answer::yes || agents_.all_arrived();
  }
  Recruiter& recruiter() { return recruiter_; }

  void on_arrival(Pe pe);
  void on_join(Pe pe, bool enlisted);
  void on_ping(Pe pe, std::uint64_t number) { broken_links_.note_answer(pe, number); }
  // A piece of a value for the judge.
  void on_piece(Pe pe, std::string_view piece);
  // These three return false for what is not its concern.
  bool on_ending(Pe pe, const Exit& ending, const Otherwise& otherwise);
  bool on_lost_agent(Pe pe, int error);
  bool on_broken_link(Pe pe, Pe peer, std::uint32_t peers_incarnation, const std::string& cause);

 private:
  // To whether the program asks to survive. After that job, it is no.
  enum class Answer : std::uint8_t { unknown, yes, no };

  struct Loss {
    Pe pe = 0;
    int status = 0;
    std::string cause;
    bool may_restart_here = false;
    Otherwise otherwise;
  };

  struct Worker {
    std::string unfinished_value;
    std::string cause;  // for which mprun is killing it
    bool is_excused = false;
    bool is_done = false;  // it has left the job and exited
  };

  [[nodiscard]] bool applies() const { return answer_ != Answer::no && !verdict_.is_forced(); }
  [[nodiscard]] bool may_restart() const;
  void settle(Answer answer);
  void launch(Pe pe);
  void hear(Pe pe, std::string_view value);
  void close();
  void kill_latecomers();
  void excuse(Pe pe);
  void on_failed_site(const std::vector<Pe>& pes, const std::string& cause);
  void kill(Pe pe, const std::string& cause);
  void judge(Loss loss);

  const Plan& plan_;
  Agents& agents_;
  Output& output_;
  Verdict& verdict_;
  const TcpJob& tcp_;
  Actions actions_;
  Answer answer_ = Answer::unknown;
  std::vector<Loss> undecided_;
  unsigned restarts_ = 0;
  std::vector<Worker> workers_;                           // by PE number
  std::map<std::uint32_t, os::FileDescriptor> memories_;  // by host, for agents that are near
  Census census_;
  BrokenLinks broken_links_;
  Recruiter recruiter_;
  Timer latecomers_timer_;
};

}  // namespace mpsystem::mprun
