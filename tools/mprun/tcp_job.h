#pragma once

#include "tools/mprun/agents.h"
#include "tools/mprun/plan.h"

namespace mpsystem::mprun {

// mprun's part in a running job of the tcp backend. It tells each PE where to listen, carries the
// values that they exchange, and hears of their broken links.
class TcpJob {
 public:
  TcpJob(EventLoop& loop, const Plan& plan, Agents& agents,
         std::function<void(const std::string& cause)> on_broken_link);

  // As launcher::Seat::text.
  [[nodiscard]] std::string seat_of(const Hello& hello) const;
  void pass_value(Pe writer, Message& message);
  void note_broken_link(Pe pe, Message& message);

 private:
  const Plan& plan_;
  Agents& agents_;
  std::vector<std::uint32_t> hosts_;  // by rank
  std::vector<Words> named_;          // by host: the addresses that its name leads to
  std::string first_break_;
  Timer break_timer_;
};

}  // namespace mpsystem::mprun
