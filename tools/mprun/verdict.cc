#include "tools/mprun/verdict.h"

#include <algorithm>
#include <csignal>
#include <map>

namespace mpsystem::mprun {
namespace {

// glibc knows the names only from version 2.32.
std::string signal_name(int signal) {
  const std::map<int, std::string> names = {
      {SIGHUP, "HUP"},   {SIGINT, "INT"},       {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},
      {SIGTRAP, "TRAP"}, {SIGABRT, "ABRT"},     {SIGBUS, "BUS"},   {SIGFPE, "FPE"},
      {SIGKILL, "KILL"}, {SIGUSR1, "USR1"},     {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"},
      {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"},     {SIGTERM, "TERM"}, {SIGXCPU, "XCPU"},
      {SIGXFSZ, "XFSZ"}, {SIGVTALRM, "VTALRM"}, {SIGPROF, "PROF"}, {SIGSYS, "SYS"}};
  return names.contains(signal) ? "SIG" + names.at(signal) : "signal " + std::to_string(signal);
}

}  // namespace

std::string describe(const Exit& ending) {
  if (ending.phase == Phase::not_run) return ending.cause;
  if (ending.phase == Phase::overdue)
    return "had not exited MPSYSTEM_QUIT_TIMEOUT after its job failed, and was killed";
  if (ending.signal == 0) return "exited with status " + std::to_string(ending.status);
  return "was killed by " + signal_name(ending.signal);
}

std::string describe_silence(Duration host_timeout) {
  return host_timeout == Duration::zero()
             ? "for as long as TCP waits"
             : "for " + seconds_text(host_timeout) + " (--host-timeout)";
}

void Verdict::note_join(Pe pe) {
  most_joins_ = std::max(most_joins_, ++joins_[pe - 1]);
  look_for_early_leaver();
}

void Verdict::note_enlistment(Pe pe) {
  if (joins_[pe - 1] == 0) note_join(pe);
}

void Verdict::excuse(Pe pe, const std::string& name) {
  note_enlistment(pe);
  ++ended_;
  note_leaver(pe, name);
}

void Verdict::note_ending(Pe pe, const std::string& name, const Exit& ending) {
  if (ending.phase == Phase::evicted) return leave_to_mpirun();
  if (is_forced()) return;
  ++ended_;
  const std::string cause = name + " " + describe(ending);
  if (ending.phase == Phase::stopped) {
    fail(1, name + " has been stopped for longer than MPSYSTEM_QUIT_TIMEOUT");
  } else if (ending.phase == Phase::left) {
    note_exit_after_quit(pe, name, ending);
  } else if (ending.signal != 0 || ending.phase == Phase::not_run ||
             ending.phase == Phase::overdue) {
    fail(ending.status, cause);
  } else if (ending.phase == Phase::joined) {
    fail(std::max(ending.status, 1), cause + " in mid-job");
  } else if (ending.status != 0) {
    fail(ending.status, cause, time_to_explain);
  }
  note_leaver(pe, name);
}

void Verdict::note_leaver(Pe pe, const std::string& name) {
  if (!first_leaver_ || joins_[pe - 1] < first_leaver_->first)
    first_leaver_ = {joins_[pe - 1], name};
  look_for_early_leaver();
}

void Verdict::note_exit_after_quit(Pe pe, const std::string& name, const Exit& ending) {
  const std::string cause = name + " " + describe(ending) + " after it left the job";
  if (ending.signal != 0) actions_.say(cause);
  if (ending.status == 0 || (status_ != 0 && pe != main_pe)) return;
  status_ = ending.status;
  epilogue_ = pe == main_pe || ending.signal != 0 ? "" : cause;
}

void Verdict::look_for_early_leaver() {
  if (first_leaver_ && first_leaver_->first < most_joins_) {
    fail(1, first_leaver_->second + " exited without joining the job");
  }
}

void Verdict::fail(int status, const std::string& cause, Duration delay) {
  if (is_forced()) return;
  state_ = State::failed;
  if (!cause.empty()) actions_.say(cause);
  if (status_ == 0) status_ = status;
  actions_.end_job(delay);
}

void Verdict::note_silent_host(const std::string& host, Duration timeout) {
  if (!silent_hosts_.insert(host).second) return;
  actions_.say("lost host " + host + ": nothing has come from it " + describe_silence(timeout));
  fail(1, "");
}

void Verdict::leave_to_mpirun() {
  if (is_forced()) return;
  state_ = State::left_to_mpirun;
  actions_.end_job({});
}

void Verdict::spoil(const std::string& cause) {
  actions_.say(cause);
  if (status_ == 0) status_ = 1;
}

int Verdict::conclude(std::optional<int> mpirun_status) {
  if (is_explained()) return status_;
  if (!epilogue_.empty()) actions_.say(epilogue_);
  if (status_ != 0) return status_;
  if (ended_ == joins_.size() && mpirun_status.value_or(0) == 0) return 0;
  actions_.say((mpirun_status ? "mpirun ended with status " + std::to_string(*mpirun_status)
                              : "the job was ended from outside") +
               "; " + std::to_string(ended_) + " of " + std::to_string(joins_.size()) +
               " PEs ran to their end");
  return std::max(mpirun_status.value_or(1), 1);
}

}  // namespace mpsystem::mprun
