#pragma once

#include "tools/mprun/agents.h"
#include "tools/mprun/launcher.h"
#include "tools/mprun/plan.h"

namespace mpsystem::mprun {

// Beyond the host timeout, so that an agent that cannot connect says so first.
inline constexpr Duration time_to_log_in = std::chrono::seconds(10);

// These two say why a host's agents have not come.
std::string login_failure(const std::string& host, const std::string& program, int status);
std::string no_answer_for(Duration waited);

// Watches the launchers until every agent has come, and says on which host one failed, and why.
class StartWatch {
 public:
  StartWatch(EventLoop& loop, const Plan& plan, Agents& agents,
             const std::list<Launcher>& launchers,
             std::function<void(const std::string& cause)> on_failure);

  void on_note(std::string_view kind, const std::string& text);
  void note_arrival();
  // After SIGCHLD. A host's launcher lasts as long as its agents.
  void check_logins();
  // For when mpirun has given up. Empty if all agents have come.
  [[nodiscard]] std::string epitaph() const;

 private:
  void check();
  [[nodiscard]] std::string missing() const;

  const Plan& plan_;
  Agents& agents_;
  const std::list<Launcher>& launchers_;
  std::function<void(const std::string&)> on_failure_;
  std::map<pid_t, std::string> logins_;  // the host of each ssh
  bool counts_time_;
  Duration waited_{};  // since the last arrival
  std::optional<Ticker> ticker_;
};

}  // namespace mpsystem::mprun
