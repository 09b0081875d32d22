#include "tools/mprun/supervisor.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include "mpsystem/os/memory.h"
#include "tools/mprun/agent.h"
#include "tools/mprun/input.h"
#include "tools/mprun/mpirun.h"
#include "tools/mprun/records.h"
#include "tools/mprun/refusal.h"
#include "tools/mprun/status_report.h"
#include "tools/mprun/verdict.h"

namespace mpsystem::mprun {
namespace {

// Beyond the time that an agent gives its PE to obey a signal.
constexpr Duration time_to_end = 10s;
constexpr Duration time_to_flush_in_a_hurry = 2s;
constexpr Duration ssh_check_interval = 500ms;
constexpr int timed_out = 124;
constexpr int cannot_start = 255;

rlimit descriptor_limit_for(Pe pe_count) {
  rlimit limit{};
  os::checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  if (const rlim_t needed = pe_count + 48; limit.rlim_max < needed) {
    throw Refusal(std::to_string(pe_count) + " PEs need " + std::to_string(needed) +
                  " open files, but the limit (ulimit -Hn) is " + std::to_string(limit.rlim_max));
  }
  return {limit.rlim_max, limit.rlim_max};
}

// Before mprun has any thread.
std::vector<pid_t> fork_agents(const Plan& plan, Listeners& listeners) {
  std::vector<pid_t> agents;
  for (int rank = 0; rank < static_cast<int>(plan.pe_count); ++rank) {
    if (agents.emplace_back(os::checked(fork(), "fork")) != 0) continue;
    listeners.local = {};
    Environment environment = plan.environment;
    // As MPICH would, for scripts that go by them.
    environment["PMI_RANK"] = std::to_string(rank);
    environment["PMI_SIZE"] = std::to_string(plan.pe_count);
    _exit(run_agent(listeners.contact, rank, environment));
  }
  return agents;
}

// Takes the default action of a signal that is blocked.
void suffer(int signal) {
  const sigset_t only = block_signals({signal});
  os::checked(kill(getpid(), signal), "kill");
  os::checked(sigprocmask(SIG_UNBLOCK, &only, nullptr), "sigprocmask");
  block_signals({signal});
}

bool take_pending(int signal) {
  const sigset_t only = block_signals({signal});
  const timespec no_wait{};
  return sigtimedwait(&only, nullptr, &no_wait) == signal;
}

class Supervisor {
 public:
  Supervisor(const Plan& plan, Launch launch, Listeners listeners, std::unique_ptr<Mpirun> mpirun,
             std::vector<pid_t> own_agents, const sigset_t& signals)
      : plan_(plan),
        launch_(std::move(launch)),
        mpirun_(std::move(mpirun)),
        own_agents_(std::move(own_agents)),
        pes_(plan.pe_count),
        agents_(loop_, std::move(listeners), plan.pe_count, plan.main_rank,
                {std::bind_front(&Supervisor::launch, this),
                 std::bind_front(&Supervisor::on_message, this),
                 std::bind_front(&Supervisor::on_lost, this)}),
        output_(loop_, agents_, plan.options.tag_output,
                std::bind_front(&Supervisor::on_output_error, this)),
        verdict_(plan.pe_count, {std::bind_front(&Output::say, &output_),
                                 std::bind_front(&Timer::start, &terminate_timer_)}),
        signals_(loop_, signals, std::bind_front(&Supervisor::on_signal, this)) {
    output_.describe_streams(launch_);
    if (mpirun_) mpirun_->connect(loop_, output_);
    if (mpirun_ && !plan.on_this_host) ssh_timer_.start(ssh_check_interval);
    if (plan.options.timeout) timeout_timer_.start(*plan.options.timeout);
  }

  int run() {
    run_until(
        [this] { return given_up_ || (running_ == 0 && (agents_.all_arrived() || terminating_)); });
    const bool incomplete = running_ > 0 || !agents_.all_arrived();
    if (verdict_.is_forced()) terminate();  // for what the PEs have left of their groups
    for (Pe pe = main_pe; pe <= plan_.pe_count; ++pe) output_.close(pe);
    collect_records();
    dismiss_agents(incomplete);

    int status = verdict_.conclude(mpirun_ ? mpirun_->status() : std::nullopt);
    run_until([this] { return output_.flushed() || in_a_hurry(); });
    const auto flushed = [this] { return output_.flushed(); };
    if (!loop_.run_until(flushed, time_to_flush_in_a_hurry) && interruption_ == 0) {
      output_.say("output that was still unread at the --timeout is dropped");
      loop_.run_until(flushed, 100ms);
      if (status == 0) status = timed_out;
    }
    if (output_failed_ && status == 0) status = 1;
    // Dying of the signal, rather than exiting, lets a calling shell stop its loop.
    if (interruption_ != 0) suffer(interruption_);
    return interruption_ != 0 ? 128 + interruption_ : timed_out_ ? timed_out : status;
  }

 private:
  struct PeState {
    bool running = false;
    std::optional<Exit> ending;
    std::size_t jobs_joined = 0;  // of the local backend
  };

  // The local backend's memory for one job, until every PE has it.
  struct JobMemory {
    os::FileDescriptor file;
    Pe takers = 0;
  };

  [[nodiscard]] bool in_a_hurry() const { return interruption_ != 0 || past_timeout_; }

  // Suspending runs the loop itself, so it cannot be done from a callback.
  void run_until(const std::function<bool()>& done) {
    for (;;) {
      loop_.run_until([&] { return done() || stop_request_; });
      if (!stop_request_) return;
      suspend(*std::exchange(stop_request_, std::nullopt));
    }
  }

  void launch(Pe pe) {
    if (terminating_) return;
    launch_.pe = pe;
    launch_.command = plan_.command_of(pe);
    launch_.callers_pipes = agents_.is_near(pe) ? callers_pipes_ : Words{};
    launch_.has_input = pe == main_pe;
    launch_.keeps_trace = !plan_.settings.trace.empty() && !agents_.is_near(pe);
    const bool hands_over_input = pe == main_pe && agents_.is_near(pe) && isatty(STDIN_FILENO) == 0;
    agents_.send(pe, Message(Kind::launch, launch_), hands_over_input ? STDIN_FILENO : -1);
    if (pe == main_pe && !hands_over_input) input_.emplace(loop_, agents_);
    pes_[pe - 1].running = true;
    ++running_;
  }

  void on_message(Pe pe, Kind kind, Message& message) {
    switch (kind) {
      case Kind::started:
        return status_report_.note_process(pe, message.take<pid_t>());
      case Kind::joined:
        return verdict_.note_join(pe);
      case Kind::output: {
        const auto stream = message.take<std::size_t>();
        return output_.add(pe, stream, message.take<std::string>());
      }
      case Kind::input_taken:
        return input_.value().send_more();
      case Kind::memory_wanted:
        return send_memory(pe);
      case Kind::status: {
        const auto process = message.take<pid_t>();
        return status_report_.note_answer(pe, process, message.take<std::string>());
      }
      case Kind::ended:
        return on_ending(pe, message.take<Exit>());
      case Kind::piece:
        return records_.note_piece(pe, message.take<std::string>());
      default:
        throw std::runtime_error(agents_.name_of(pe) + " has an mprun of another release");
    }
  }

  void send_memory(Pe pe) {
    if (mpirun_) return agents_.send(pe, Message(Kind::memory));
    const std::size_t job = pes_[pe - 1].jobs_joined++;
    JobMemory& memory = memories_[job];
    if (!memory.file) memory.file = os::make_memory_file();
    agents_.send(pe, Message(Kind::memory), memory.file.get());
    if (++memory.takers == plan_.pe_count) memories_.erase(job);
  }

  void note_gone(Pe pe, const std::string& how) {
    pes_[pe - 1].running = false;
    --running_;
    output_.close(pe);
    status_report_.note_end(pe, how);
  }

  void on_ending(Pe pe, const Exit& ending) {
    note_gone(pe, describe(ending));
    pes_[pe - 1].ending = ending;
    if (ending.signal == SIGPIPE && output_.reader_has_gone()) verdict_.fail(ending.status, "");
    verdict_.note_ending(pe, agents_.name_of(pe), ending);
    // Only mpirun can tell whether it has left others waiting in an MPI that it initialised itself.
    if (mpirun_ && ending.phase == Phase::outside && !verdict_.is_forced() && !ending.has_trace) {
      agents_.dismiss(pe);
    }
  }

  void on_lost(Pe pe) {
    if (!pes_[pe - 1].running) return;
    note_gone(pe, "is out of contact");
    verdict_.fail(1, "lost contact with " + agents_.name_of(pe));
  }

  void on_output_error(int error) {
    const std::string cause =
        "cannot write the job's output: " + std::generic_category().message(error);
    output_failed_ = true;
    output_.say(cause);
    verdict_.fail(1, "");
  }

  void on_signal(const signalfd_siginfo& info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    switch (signal) {
      case SIGCHLD:
        return reap();
      case SIGQUIT:
        return status_report_.request();
      case SIGUSR1:
      case SIGUSR2:
        return agents_.broadcast(Message(Kind::signal, signal));
      case SIGTSTP:
        stop_request_ = info;
        return;
      default:
        if (interruption_ == 0) interruption_ = signal;
        verdict_.fail(128 + signal, "");
        return terminate_timer_.start(0s);
    }
  }

  void reap() {
    std::erase_if(own_agents_, [this](pid_t agent) {
      int status = 0;
      const bool ended = waitpid(agent, &status, WNOHANG) == agent;
      if (ended && !agents_.all_arrived() && !dismissed_) verdict_.leave_to_mpirun();
      return ended;
    });
    if (!mpirun_) return;
    mpirun_->reap();
    if (mpirun_->status() && !dismissed_ && (running_ > 0 || !agents_.all_arrived()))
      verdict_.leave_to_mpirun();
  }

  void suspend(const signalfd_siginfo& request) {
    agents_.broadcast(Message(Kind::suspend));
    loop_.run_until([this] { return agents_.flushed(); }, 1s);
    loop_.stop_clock();
    // SIGTSTP discards a pending SIGCONT, so one that is pending now has overtaken the request.
    if (!take_pending(SIGCONT)) {
      suffer(SIGTSTP);
      // The kernel ignores it where no shell could resume the job. Whoever used kill still can.
      if (!take_pending(SIGCONT) && request.ssi_code != SI_KERNEL) suffer(SIGSTOP);
    }
    loop_.restart_clock();
    agents_.broadcast(Message(Kind::resume));
  }

  void terminate() {
    if (std::exchange(terminating_, true) || dismissed_) return;
    agents_.broadcast(Message(Kind::terminate, interruption_ == SIGINT ? SIGINT : SIGTERM));
    give_up_timer_.start(time_to_end);
  }

  void on_timeout() {
    past_timeout_ = true;
    if (verdict_.is_forced() || (running_ == 0 && agents_.all_arrived())) return;
    output_.say("the job has reached its --timeout");
    status_report_.request([this] {
      timed_out_ = true;
      verdict_.fail(timed_out, "");
    });
  }

  void check_ssh() {
    if (agents_.all_arrived()) return;
    if (mpirun_->has_failed_child()) {
      verdict_.fail(cannot_start, "mpirun cannot reach a host, or cannot start MPI there");
    }
    ssh_timer_.start(ssh_check_interval);
  }

  void collect_records() try {
    std::vector<Pe> ended;
    bool reported = false;
    for (Pe pe = main_pe; pe <= plan_.pe_count; ++pe) {
      const std::optional<Exit>& ending = pes_[pe - 1].ending;
      if (!ending) continue;
      ended.push_back(pe);
      reported = reported || ending->reported;
      if (ending->has_trace) records_.fetch_trace(pe, [this] { return in_a_hurry(); });
    }
    const bool observed = plan_.settings.stats || !plan_.settings.trace.empty();
    if (observed && verdict_.is_forced() && !reported) {
      records_.salvage(ended, output_, interruption_ != 0 || timed_out_);
    }
  } catch (const std::exception& failure) {
    verdict_.spoil(failure.what());
  }

  // mpirun ends with its last agent, unless some never came or cannot be reached.
  void dismiss_agents(bool incomplete) {
    dismissed_ = true;
    if (mpirun_ && verdict_.is_explained()) mpirun_->mute();
    agents_.dismiss_all();
    const auto ended = [this] {
      return mpirun_ ? mpirun_->status().has_value() : own_agents_.empty();
    };
    if (mpirun_ && incomplete) mpirun_->terminate();
    if (loop_.run_until(ended, given_up_ ? 1s : time_to_end) || !mpirun_) return;
    mpirun_->kill();
    loop_.run_until(ended, time_to_end);
  }

  const Plan& plan_;
  Launch launch_;
  Words callers_pipes_ = inherited_pipes();
  EventLoop loop_;
  std::unique_ptr<Mpirun> mpirun_;  // null on the local backend
  std::vector<pid_t> own_agents_;   // on the local backend, until they are reaped
  std::vector<PeState> pes_;
  std::map<std::size_t, JobMemory> memories_;
  Pe running_ = 0;

  int interruption_ = 0;
  std::optional<signalfd_siginfo> stop_request_;
  bool past_timeout_ = false;
  bool timed_out_ = false;  // that ended the job
  bool output_failed_ = false;
  bool terminating_ = false;
  bool given_up_ = false;
  bool dismissed_ = false;

  Timer terminate_timer_{loop_, [this] { terminate(); }};
  Timer give_up_timer_{loop_, [this] { given_up_ = true; }};
  Timer timeout_timer_{loop_, [this] { on_timeout(); }};
  Timer ssh_timer_{loop_, [this] { check_ssh(); }};
  Agents agents_;
  Output output_;
  std::optional<Input> input_;
  Verdict verdict_;
  StatusReport status_report_{loop_, agents_, output_};
  Records records_{loop_, agents_, plan_};
  SignalWatch signals_;
};

}  // namespace

int supervise(const Plan& plan, const std::optional<Mpi>& mpi, SignalSet ignored) {
  const rlimit descriptors = descriptor_limit_for(plan.pe_count);
  std::vector<int> handled = {SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2};
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGTSTP}) {
    if (!ignored[static_cast<std::size_t>(signal - 1)]) handled.push_back(signal);
  }
  const sigset_t signals = block_signals(handled);
  block_signals({SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU, SIGCONT});

  Listeners listeners;
  std::unique_ptr<Mpirun> mpirun;
  std::vector<pid_t> own_agents;
  if (mpi) {
    MpirunCommand command = mpirun_command(*mpi, plan);
    if (!plan.on_this_host) {
      listeners.listen_to_other_hosts(chosen_interfaces(plan),
                                      plan.environment.get("MPIEXEC_PORT_RANGE"));
    }
    command.add_agent(*mpi, listeners.contact.text());
    mpirun = std::make_unique<Mpirun>(command);
  } else {
    own_agents = fork_agents(plan, listeners);
  }
  // Only now, so that the PEs have the limit that the user set.
  os::checked(setrlimit(RLIMIT_NOFILE, &descriptors), "setrlimit");

  Launch launch;
  launch.pe_count = plan.pe_count;
  launch.main_rank = plan.main_rank;
  launch.ignored_signals = ignored.reset(SIGCHLD - 1).to_ullong();
  if (mpi && mpi->is_open_mpi) launch.missing_variables = plan.environment.entries();
  // The margin lets the library's own deadline speak first.
  if (plan.settings.quit_timeout != 0s) launch.stop_limit = plan.settings.quit_timeout + 3s;
  return Supervisor(plan, launch, std::move(listeners), std::move(mpirun), std::move(own_agents),
                    signals)
      .run();
}

}  // namespace mpsystem::mprun
