#include "tools/mprun/status_report.h"

namespace mpsystem::mprun {
namespace {

// Beyond the time that an agent gives the library.
constexpr Duration time_for_all_answers = 3s;

}  // namespace

StatusReport::StatusReport(EventLoop& loop, Agents& agents, Output& output)
    : agents_(agents),
      output_(output),
      pes_(agents.pe_count()),
      timer_(loop, [this] { print(); }) {}

void StatusReport::request(std::function<void()> afterwards) {
  if (afterwards) afterwards_ = std::move(afterwards);
  if (awaited_ > 0) return;
  for (Pe pe = main_pe; pe <= pes_.size(); ++pe) {
    Known& known = pes_[pe - 1];
    if (known.ended || !agents_.is_connected(pe)) continue;
    known.text = "does not answer, and nor does its host";
    known.awaited = true;
    ++awaited_;
    agents_.send(pe, Message(Kind::status_wanted));
  }
  timer_.start(awaited_ > 0 ? time_for_all_answers : 0s);
}

void StatusReport::note_answer(Pe pe, pid_t process, const std::string& text) {
  Known& known = pes_[pe - 1];
  if (known.ended) return;
  known.process = process;
  known.text = text;
  if (std::exchange(known.awaited, false) && --awaited_ == 0) print();
}

void StatusReport::note_end(Pe pe, const std::string& text) {
  pes_[pe - 1].ended = false;
  note_answer(pe, pes_[pe - 1].process, text);
  pes_[pe - 1].ended = true;
}

void StatusReport::print() {
  timer_.cancel();
  awaited_ = 0;
  std::string lines;
  for (Pe pe = main_pe; pe <= pes_.size(); ++pe) {
    Known& known = pes_[pe - 1];
    known.awaited = false;
    std::string line = agents_.name_of(pe);
    if (known.incarnation != 0) line += ", restart " + std::to_string(known.incarnation);
    if (known.process != 0) line += ", pid " + std::to_string(known.process);
    lines += own_line(line.append(": ").append(known.text));
  }
  output_.print_error(lines);
  if (afterwards_) std::exchange(afterwards_, nullptr)();
}

}  // namespace mpsystem::mprun
