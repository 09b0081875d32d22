#pragma once

#include "mpsystem/launcher/seat.h"
#include "tools/mprun/agents.h"
#include "tools/mprun/plan.h"

namespace mpsystem::mprun {

// mprun's part in a running job of the tcp backend, or one that survives. It tells each PE where to
// listen, carries the values that they exchange, and hears of their broken links.
class TcpJob {
 public:
  TcpJob(EventLoop& loop, const Plan& plan, Agents& agents,
         std::function<void(const std::string& cause)> on_broken_link);

  [[nodiscard]] launcher::Seat seat_of(const Hello& hello) const;
  [[nodiscard]] std::uint32_t host_of(int rank) const {
    return hosts_.at(static_cast<std::size_t>(rank));
  }
  void pass_value(Pe writer, std::size_t job, int reader, const std::string& piece);
  void note_broken_link(Pe pe, Pe peer, const std::string& cause);

 private:
  const Plan& plan_;
  Agents& agents_;
  std::vector<std::uint32_t> hosts_;  // by rank
  std::vector<Words> named_;          // by host: the addresses that its name leads to
  std::string first_break_;
  Timer break_timer_;
};

}  // namespace mpsystem::mprun
