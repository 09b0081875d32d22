#include "tools/mprun/termination.h"

#include <csignal>

namespace mpsystem::mprun {
namespace {

constexpr Duration time_before_remark = 3s;
constexpr Duration time_to_report = 7s;
// `timeout` signals its child and then the child's group, and a script may pass on what both got.
constexpr Duration span_of_one_signal = 300ms;

}  // namespace

Termination::Termination(EventLoop& loop, Agents& agents, Output& output, Duration grace,
                         std::function<std::string()> remaining)
    : loop_(loop),
      agents_(agents),
      output_(output),
      grace_(grace),
      remaining_(std::move(remaining)),
      begin_timer_(loop, [this] { begin(); }),
      remark_timer_(loop,
                    [this] {
                      say_if_any_remain("waiting for ", " to end; SIGKILL follows after " +
                                                            seconds_text(grace_) +
                                                            " (--grace), or at a second Ctrl-C");
                    }),
      give_up_timer_(loop, [this] {
        given_up_ = true;
        say_if_any_remain("giving up on ", ": no answer, even to SIGKILL");
      }) {}

void Termination::say_if_any_remain(const std::string& before, const std::string& after) {
  if (const std::string names = remaining_(); !names.empty()) output_.say(before + names + after);
}

void Termination::begin() {
  if (std::exchange(begun_, true)) return;
  const int signal = interruption_ == SIGINT ? SIGINT : SIGTERM;
  agents_.broadcast(Message(Kind::terminate, signal, sent_by_process_));
  if (has_loss_) agents_.broadcast(Message(Kind::abandon_quit));
  if (grace_ > time_before_remark) remark_timer_.start(time_before_remark);
  give_up_timer_.start(grace_ + time_to_report);
}

// A terminal that closes sends SIGHUP more than once, and nobody is waiting.
void Termination::interrupt(const signalfd_siginfo& signal) {
  if (interruption_ == 0) {
    interruption_ = static_cast<int>(signal.ssi_signo);
    interrupted_at_ = loop_.now();
    sent_by_process_ = signal.ssi_code != SI_KERNEL;
    return begin();
  }
  if (signal.ssi_signo == SIGHUP || loop_.now() - interrupted_at_ < span_of_one_signal) return;
  agents_.broadcast(Message(Kind::kill));
  remark_timer_.cancel();
  give_up_timer_.start(time_to_report);
}

void Termination::note_loss() {
  if (!std::exchange(has_loss_, true) && begun_) agents_.broadcast(Message(Kind::abandon_quit));
}

}  // namespace mpsystem::mprun
