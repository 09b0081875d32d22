#pragma once

#include "tools/mprun/starters.h"

namespace mpsystem::mprun {

// Keeps a job that survives supplied with agents. When one is lost or does not come, it gives up
// all those of its site, as they share memory that a newcomer could not have. It then tries that
// site again, with growing pauses.
class Recruiter {
 public:
  struct Actions {
    // No process of these PEs can touch a survivor's memory any more.
    std::function<void(const std::vector<Pe>&, const std::string& cause)> on_failure;
    std::function<bool()> wants_agents;
    Launcher::NoteHandler on_signal_note;
  };

  Recruiter(EventLoop& loop, const Plan& plan, Agents& agents, Starters& starters, Output& output,
            Actions actions);

  void note_arrival(Pe pe);
  // The process group of the PE's present life, or 0 once that has ended.
  void note_group(Pe pe, pid_t group) { site_of(pe).group = group; }
  void give_up(Pe pe, const std::string& cause) { give_up(site_of(pe), cause); }
  // After SIGCHLD.
  void check();

  [[nodiscard]] bool is_with_main_pe(Pe pe) const { return sites_of_[pe] == sites_of_[main_pe]; }
  [[nodiscard]] bool has_given_up_any() const { return has_given_up_any_; }
  // As "PE 2 on node".
  [[nodiscard]] std::string name_of(Pe pe) const;

 private:
  enum class State : std::uint8_t { called, present, dying, away };

  struct Site : Starters::Site {
    std::vector<Pe> pes{};
    State state = State::called;
    unsigned attempt = 0;
    Pe arrivals = 0;
    Duration since{};  // it came into that state
    Duration pause{};
    pid_t group = 0;
    std::string cause{};  // of its failure
  };

  Site& site_of(Pe pe) { return sites_[sites_of_[pe]]; }
  void enter(Site& site, State state);
  void connect(Site& site);
  void give_up(Site& site, const std::string& cause);
  void check_call(Site& site);
  void check_death(Site& site);
  void call_again(Site& site);

  EventLoop& loop_;
  const Plan& plan_;
  Agents& agents_;
  Starters& starters_;
  Output& output_;
  Actions actions_;
  std::vector<Site> sites_;
  std::vector<std::size_t> sites_of_;  // by PE number
  bool counts_time_;  // a scheduler may hold the start back for as long as it likes
  bool has_given_up_any_ = false;
  Timer timer_{loop_, [this] { check(); }};
};

}  // namespace mpsystem::mprun
