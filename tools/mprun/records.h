// Brings home what the agents hold once their PEs have ended.
#pragma once

#include "mpsystem/observe/log.h"
#include "tools/mprun/output.h"
#include "tools/mprun/plan.h"

namespace mpsystem::mprun {

// Both jobs throw std::exception if the trace cannot be had or written.
class Records {
 public:
  Records(EventLoop& loop, Agents& agents, const Plan& plan)
      : loop_(loop), agents_(agents), plan_(plan) {}

  // The trace that a main PE on another host has written. The path may be a pipe, whose reader is
  // awaited until `give_up`.
  void fetch_trace(Pe pe, const std::function<bool()>& give_up);
  // Does what the main PE would have done in quit, from the logs of these PEs. If there are none,
  // it writes an empty trace only if told to.
  void salvage(const std::vector<Pe>& pes, Output& output, bool even_if_empty);

  void note_piece(Pe pe, std::string piece);

 private:
  bool fetch(Pe pe, Record record, const std::function<void(std::string_view)>& take);
  std::vector<std::byte> fetch_whole(Pe pe, Record record);

  EventLoop& loop_;
  Agents& agents_;
  const Plan& plan_;
  Pe asked_ = 0;
  std::optional<std::string> piece_;
};

}  // namespace mpsystem::mprun
