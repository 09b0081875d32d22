#pragma once

#include <map>

#include "tools/mprun/census.h"

namespace mpsystem::mprun {

// Chooses whom to give up when PEs of a job that survives cannot reach each other, although mprun
// can reach both: first the worker with the most broken links.
class BrokenLinks {
 public:
  using GiveUp = std::function<void(Pe, const std::string& cause)>;

  // `give_up` gets the main PE only if that cannot take any link.
  BrokenLinks(EventLoop& loop, Agents& agents, const Census& census, GiveUp give_up);

  // `peer` is 0 if it is not known who was calling.
  void note(Pe pe, Pe peer, std::uint32_t peers_incarnation, const std::string& cause);
  void note_answer(Pe pe, std::uint64_t ping) { answers_[pe] = ping; }

 private:
  struct End {
    Pe pe = 0;
    std::uint32_t incarnation = 0;
  };

  struct Report {
    End lower, higher;
    std::string cause;
    std::uint64_t ping = 0;  // that was sent to both ends' agents after it
    Duration time{};
  };

  [[nodiscard]] bool is_ripe(const Report& report) const;
  [[nodiscard]] Pe worst() const;
  void choose();

  EventLoop& loop_;
  Agents& agents_;
  const Census& census_;
  GiveUp give_up_;
  std::vector<Report> reports_;
  std::uint64_t pings_ = 0;
  std::vector<std::uint64_t> answers_;  // by PE number: the last ping that has come back
  Timer timer_{loop_, [this] { choose(); }};
};

}  // namespace mpsystem::mprun
