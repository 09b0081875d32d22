#include "tools/mprun/supervisor.h"

#include <algorithm>
#include "tools/mprun/input.h"
#include "tools/mprun/job_memories.h"
#include "tools/mprun/notes.h"
#include "tools/mprun/records.h"
#include "tools/mprun/refusal.h"
#include "tools/mprun/shared_addresses.h"
#include "tools/mprun/signal_relay.h"
#include "tools/mprun/start_watch.h"
#include "tools/mprun/status_report.h"
#include "tools/mprun/survival.h"
#include "tools/mprun/suspension.h"
#include "tools/mprun/tcp_job.h"
#include "tools/mprun/termination.h"
#include "tools/mprun/verdict.h"

namespace mpsystem::mprun {
namespace {

constexpr Duration time_to_flush_in_a_hurry = 2s;
constexpr int timed_out = 124;

class Supervisor {
 public:
  Supervisor(const Plan& plan, Launches launches, Listeners listeners, Starters starters,
             const sigset_t& signals)
      : plan_(plan),
        launches_(std::move(launches)),
        starters_(std::move(starters)),
        pes_(plan.pe_count),
        agents_(loop_, std::move(listeners), plan.pe_count, plan.main_rank,
                {std::bind_front(&Supervisor::on_arrival, this),
                 std::bind_front(&Supervisor::on_message, this),
                 std::bind_front(&Supervisor::on_lost, this)}),
        output_(loop_, agents_, plan.options.tag_output,
                std::bind_front(&Supervisor::on_output_error, this)),
        termination_(loop_, agents_, output_, plan.options.grace,
                     std::bind_front(&Supervisor::names_of_running, this)),
        verdict_(plan.pe_count, {std::bind_front(&Output::say, &output_),
                                 std::bind_front(&Termination::begin_after, &termination_)}),
        signals_(loop_, signals, [this](const signalfd_siginfo& info) {
          relay_.witness(static_cast<int>(info.ssi_signo));
          on_signal(info);
        }) {
    if (plan.is_tcp() || plan.options.survive)
      tcp_.emplace(loop_, plan, agents_, std::bind_front(&Supervisor::on_broken_link, this));
    plan.options.survive ? prepare_to_survive() : watch_start();
    if (plan.options.timeout != 0s) timeout_timer_.start(plan.options.timeout);
  }

  int run() {
    run_until([this] {
      return termination_.has_given_up() ||
             (running_ == 0 && (awaits_nobody() || termination_.has_begun()));
    });
    if (verdict_.is_forced()) termination_.begin();  // for what the PEs have left of their groups
    for (Pe pe = main_pe; pe <= plan_.pe_count; ++pe) output_.close(pe);
    collect_records();
    dismiss_agents();
    give_advice();

    int status = verdict_.conclude(starters_.mpirun_status());
    run_until([this] { return output_.flushed() || in_a_hurry(); });
    const auto flushed = [this] { return output_.flushed(); };
    if (!loop_.run_until(flushed, time_to_flush_in_a_hurry) && interruption() == 0) {
      output_.say("output that was still unread at the --timeout is dropped");
      loop_.run_until(flushed, 100ms);
      if (status == 0) status = timed_out;
    }
    if (output_failed_ && status == 0) status = 1;
    // Dying of the signal, rather than exiting, lets a calling shell stop its loop.
    if (interruption() != 0) suffer(interruption());
    return interruption() != 0 ? 128 + interruption() : timed_out_ ? timed_out : status;
  }

 private:
  struct PeState {
    bool running = false;
    std::optional<Exit> ending;
  };

  void watch_start() {
    if (starters_.launchers().empty()) return;
    start_watch_.emplace(loop_, plan_, agents_, starters_.launchers(),
                         [this](const std::string& cause) { verdict_.fail(cannot_start, cause); });
    for (Launcher& launcher : starters_.launchers())
      launcher.connect(loop_, output_, std::bind_front(&Supervisor::on_note, this));
  }

  void prepare_to_survive() {
    survival_.emplace(loop_, plan_, agents_, starters_, output_, verdict_, tcp_.value(),
                      Survival::Actions{std::bind_front(&Supervisor::launch, this),
                                        std::bind_front(&Supervisor::note_gone, this),
                                        std::bind_front(&Supervisor::on_note, this)});
  }

  [[nodiscard]] bool awaits_nobody() const {
    return launched_ && (!survival_ || survival_->awaits_nobody());
  }
  [[nodiscard]] int interruption() const { return termination_.interruption(); }
  [[nodiscard]] bool in_a_hurry() const { return interruption() != 0 || past_timeout_; }

  [[nodiscard]] std::string names_of_running() const {
    const auto first = std::ranges::find_if(pes_, &PeState::running);
    if (first == pes_.end()) return {};
    return agents_.name_of(static_cast<Pe>(first - pes_.begin()) + 1) +
           (running_ > 1 ? " and " + std::to_string(running_ - 1) + " more" : "");
  }

  void run_until(const std::function<bool()>& done) {
    for (;;) {
      loop_.run_until([&] { return done() || stop_request_; });
      if (!stop_request_) return;
      suspend(loop_, agents_, *std::exchange(stop_request_, std::nullopt));
    }
  }

  // No PE starts until all can, so none spins in MPI_Init for a host that will never come.
  void on_arrival(Pe arrived) {
    if (survival_) return survival_->on_arrival(arrived);
    if (start_watch_) start_watch_->note_arrival();
    if (!agents_.all_arrived() || verdict_.is_forced()) return;
    for (Pe pe = main_pe; plan_.needs_mpirun() && pe <= plan_.pe_count; ++pe)
      shared_addresses_.add(agents_.hello_of(pe));
    for (Pe pe = main_pe; pe <= plan_.pe_count; ++pe) launch(pe);
  }

  void launch(Pe pe) {
    Launch launch = launches_.of(pe, agents_.is_near(pe));
    output_.describe_streams(launch);
    const Hello& hello = agents_.hello_of(pe);
    if (tcp_) {
      launcher::Seat seat = tcp_->seat_of(hello);
      if (survival_) seat.incarnation = survival_->incarnation_of(pe);
      if (seat.incarnation > 0) status_report_.note_restart(pe, seat.incarnation);
      launch.seat = seat.text();
    }
    // Last, so that the user's own come first.
    if (plan_.needs_mpirun())
      std::ranges::move(shared_addresses_.variables_for(hello),
                        std::back_inserter(launch.default_variables));
    const bool hands_over_input = pe == main_pe && agents_.is_near(pe) && isatty(STDIN_FILENO) == 0;
    agents_.send(pe, Message(Kind::launch, launch), hands_over_input ? STDIN_FILENO : -1);
    if (pe == main_pe && !hands_over_input) input_.emplace(loop_, agents_);
    launched_ = launched_ || pe == main_pe;
    pes_[pe - 1] = {.running = true, .ending = {}};
    memories_.note_launch(pe);
    ++running_;
  }

  void on_message(Pe pe, Kind kind, Message& message) {
    switch (kind) {
      case Kind::started:
        return on_started(pe, message.take<pid_t>());
      case Kind::joined:
        return survival_ ? survival_->on_join(pe, message.take<bool>()) : verdict_.note_join(pe);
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
      case Kind::value:
        return on_value(pe, message);
      case Kind::ping:
        return survival_.value().on_ping(pe, message.take<std::uint64_t>());
      case Kind::broken_link:
        return on_report_of_link(pe, message);
      default:
        throw std::runtime_error(agents_.name_of(pe) + " has an mprun of another release");
    }
  }

  void on_started(Pe pe, pid_t process) {
    status_report_.note_process(pe, process);
    if (survival_) survival_->recruiter().note_group(pe, process);
  }

  void on_value(Pe pe, Message& message) {
    const auto job = message.take<std::size_t>();
    const auto reader = message.take<int>();
    const auto piece = message.take<std::string>();
    if (survival_ && reader == launcher::census::judge) return survival_->on_piece(pe, piece);
    tcp_.value().pass_value(pe, job, reader, piece);
  }

  void on_report_of_link(Pe pe, Message& message) {
    const auto peer = message.take<Pe>();
    const auto incarnation = message.take<std::uint32_t>();
    const auto cause = message.take<std::string>();
    if (survival_ && survival_->on_broken_link(pe, peer, incarnation, cause)) return;
    tcp_.value().note_broken_link(pe, peer, cause);
  }

  void on_broken_link(const std::string& cause) {
    if (running_ == 0) return;
    termination_.note_loss();
    verdict_.fail(1, cause);
  }

  void send_memory(Pe pe) {
    if (plan_.needs_mpirun() || plan_.is_tcp()) return agents_.send(pe, Message(Kind::memory));
    memories_.send_next(pe);
  }

  void note_gone(Pe pe, const std::string& how) {
    if (std::exchange(pes_[pe - 1].running, false)) --running_;
    output_.close(pe);
    status_report_.note_end(pe, how);
  }

  void on_ending(Pe pe, const Exit& ending) {
    note_gone(pe, describe(ending));
    pes_[pe - 1].ending = ending;
    if (ending.signal == SIGPIPE && output_.reader_has_gone()) verdict_.fail(ending.status, "");
    const auto judge = [=, this] { judge_ending(pe, ending); };
    if (!survival_ || !survival_->on_ending(pe, ending, judge)) judge();
  }

  void judge_ending(Pe pe, const Exit& ending) {
    if (ending.in_mid_job || ending.phase == Phase::outside || ending.phase == Phase::not_run)
      termination_.note_loss();
    if (plan_.is_tcp() && ending.phase == Phase::evicted)
      verdict_.fail(1, agents_.name_of(pe) + " was ended from outside, through its agent");
    verdict_.note_ending(pe, agents_.name_of(pe), ending);
    // Only mpirun can tell whether it has left others waiting in an MPI that it initialised itself.
    if (plan_.needs_mpirun() && ending.phase == Phase::outside && !verdict_.is_forced() &&
        !ending.has_trace) {
      agents_.dismiss(pe);
    }
  }

  void on_lost(Pe pe, int error) {
    if (survival_ && survival_->on_lost_agent(pe, error)) return;
    if (os::means_silence(error))
      verdict_.note_silent_host(agents_.hello_of(pe).host, plan_.options.host_timeout);
    // mpirun may be clearing up after a failure on another host.
    if (!launched_) return verdict_.leave_to_mpirun();
    if (!pes_[pe - 1].running) return;
    note_gone(pe, "is out of contact");
    termination_.note_loss();
    verdict_.fail(1, "lost contact with " + agents_.name_of(pe));
  }

  void on_output_error(int error) {
    const std::string cause =
        "cannot write the job's output: " + std::generic_category().message(error);
    output_failed_ = true;
    output_.say(cause);
    verdict_.fail(1, "");
  }

  // A signal to Slurm's step counts as one to mprun, but never as the second.
  void on_note(std::string_view kind, const std::string& text) {
    if (kind != note::signal) return start_watch_->on_note(kind, text);
    signalfd_siginfo info{};
    info.ssi_signo = parse_count(text, 1, NSIG).value_or(SIGTERM);
    relay_.pass_on(static_cast<int>(info.ssi_signo), [this, info](bool had_it) {
      if (!had_it && interruption() == 0) on_signal(info);
    });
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
        verdict_.fail(128 + signal, "");
        return termination_.interrupt(info);
    }
  }

  void reap() {
    const bool own_agent_ended = starters_.reap();
    if (dismissed_) return;
    if (survival_) return survival_->recruiter().check();
    if (start_watch_) start_watch_->check_logins();
    if ((own_agent_ended && !agents_.all_arrived()) ||
        (starters_.mpirun_status() && (running_ > 0 || !agents_.all_arrived())))
      verdict_.leave_to_mpirun();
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
      records_.salvage(ended, output_, interruption() != 0 || timed_out_);
    }
  } catch (const std::exception& failure) {
    verdict_.spoil(failure.what());
  }

  void dismiss_agents() {
    const bool incomplete = !launched_ || termination_.has_given_up() || verdict_.has_lost_host() ||
                            (survival_ && survival_->recruiter().has_given_up_any());
    dismissed_ = true;
    if (verdict_.is_explained()) std::ranges::for_each(starters_.launchers(), &Launcher::mute);
    agents_.dismiss_all();
    starters_.await_end(loop_, incomplete);
  }

  void give_advice() {
    std::string advice;
    if (start_watch_ && !verdict_.is_explained()) advice = start_watch_->epitaph();
    const auto died = [](const PeState& each) { return each.ending && each.ending->in_mid_job; };
    if (std::ranges::any_of(pes_, died) && interruption() == 0) advice = shared_addresses_.advice();
    if (!advice.empty()) output_.say(advice);
  }

  const Plan& plan_;
  Launches launches_;
  SharedAddresses shared_addresses_;
  EventLoop loop_;
  Starters starters_;
  std::vector<PeState> pes_;
  Pe running_ = 0;

  std::optional<signalfd_siginfo> stop_request_;
  bool past_timeout_ = false;
  bool timed_out_ = false;  // that ended the job
  bool output_failed_ = false;
  bool launched_ = false;
  bool dismissed_ = false;

  Timer timeout_timer_{loop_, [this] { on_timeout(); }};
  Agents agents_;
  JobMemories memories_{agents_, plan_.pe_count};
  Output output_;
  std::optional<Input> input_;
  Termination termination_;
  Verdict verdict_;
  std::optional<StartWatch> start_watch_;  // with launchers
  std::optional<TcpJob> tcp_;
  std::optional<Survival> survival_;
  StatusReport status_report_{loop_, agents_, output_};
  Records records_{loop_, agents_, plan_};
  SignalRelay relay_{loop_};
  SignalWatch signals_;
};

}  // namespace

int supervise(const Plan& plan, Launches launches, Listeners listeners, Starters starters,
              const sigset_t& signals) {
  return Supervisor(plan, std::move(launches), std::move(listeners), std::move(starters), signals)
      .run();
}

}  // namespace mpsystem::mprun
