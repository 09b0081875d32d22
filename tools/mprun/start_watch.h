#pragma once

#include "tools/mprun/agents.h"
#include "tools/mprun/mpirun.h"

namespace mpsystem::mprun {

// Watches mpirun until every agent has come, and says on which host it failed, and why.
class StartWatch {
 public:
  StartWatch(EventLoop& loop, const Plan& plan, Agents& agents, Mpirun& mpirun,
             std::function<void(const std::string& cause)> on_failure);

  void on_note(std::string_view kind, const std::string& text);
  void note_arrival();
  // For when mpirun has given up. Empty if all agents have come.
  [[nodiscard]] std::string epitaph() const;

 private:
  void check();
  [[nodiscard]] std::string missing() const;

  const Plan& plan_;
  Agents& agents_;
  Mpirun& mpirun_;
  std::function<void(const std::string&)> on_failure_;
  std::map<pid_t, std::string> logins_;  // the host of each ssh
  bool counts_time_;
  Duration waited_{};  // since the last arrival
  std::optional<Ticker> ticker_;
};

}  // namespace mpsystem::mprun
