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
  BrokenLinks(EventLoop& loop, const Census& census, GiveUp give_up)
      : census_(census), give_up_(std::move(give_up)), timer_(loop, [this] { choose(); }) {}

  // `peer` is 0 if it is not known who was calling.
  void note(Pe pe, Pe peer, std::uint32_t peers_incarnation, const std::string& cause);

 private:
  using End = std::pair<Pe, std::uint32_t>;  // with its incarnation

  void choose();

  const Census& census_;
  GiveUp give_up_;
  std::map<std::pair<End, End>, std::string> causes_;
  Timer timer_;
};

}  // namespace mpsystem::mprun
