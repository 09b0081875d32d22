#include "tools/mprun/agent.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include <algorithm>
#include "mpsystem/os/memory.h"
#include "mpsystem/os/mpich_files.h"
#include "tools/mprun/library_connection.h"
#include "tools/mprun/program.h"
#include "tools/mprun/program_streams.h"
#include "tools/mprun/refusal.h"
#include "tools/mprun/shared_addresses.h"
#include "tools/mprun/signal_relay.h"

namespace mpsystem::mprun {
namespace {

constexpr int failed = 1;
constexpr Duration time_for_group = 1s;
constexpr Duration group_check_interval = 10ms;
constexpr std::size_t max_piece = 1 << 20;

// UCX takes over 4 MiB of /dev/shm for each PE, and MPI_Init fails if that is not there. Its
// System V transport does the same work with memory from elsewhere.
void spare_small_dev_shm(Environment& environment) {
  const std::uint64_t pes =
      parse_count(environment.get("MPI_LOCALNRANKS"), 5, 1U << 30).value_or(0);
  struct statvfs shm{};
  // The size, not the free space, which changes as PEs start: they must all choose alike.
  if (environment.get("UCX_TLS").empty() && statvfs("/dev/shm", &shm) == 0 && shm.f_blocks != 0 &&
      shm.f_blocks * shm.f_frsize < pes * (5 << 20)) {
    environment["UCX_TLS"] = "^posix";
  }
}

// MPICH leaks its pipes, and then waits for whatever a PE has left behind holding them.
void withhold_mpiruns_pipes(const Words& callers) {
  for (const std::string& number : inherited_pipes()) {
    if (std::ranges::count(callers, number) == 0)
      os::checked(fcntl(std::stoi(number), F_SETFD, FD_CLOEXEC), "fcntl");
  }
}

class Agent {
 public:
  Agent(Link link, Duration host_timeout, Hello hello, Environment environment,
        os::FileDescriptor host_memory)
      : hello_(std::move(hello)),
        environment_(std::move(environment)),
        host_memory_(std::move(host_memory)),
        silence_ticker_(loop_, link.tls ? host_timeout / os::Silence::checks_per_timeout : 0s,
                        [this] { mprun_.check_for_silence(); }),
        mprun_(
            loop_, std::move(link),
            {std::bind_front(&Agent::on_message, this), std::bind_front(&Agent::on_closed, this)}),
        signals_(
            loop_,
            block_signals({SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, eviction_signal()}),
            std::bind_front(&Agent::on_signal, this)) {
    block_signals({SIGQUIT, SIGTSTP});
  }

  int run() {
    SharedAddresses::describe_this_host(hello_);
    hello_.addresses = reachable_addresses();
    mprun_.send(Message(Kind::hello, hello_));
    loop_.run_until([this] { return !mprun_.is_open() && (!program_ || ended_); });
    if (program_) program_->kill_what_remains();
    return status_;
  }

 private:
  void on_message(Kind kind, Message& message) {
    if (kind == Kind::launch) return launch(message.take<Launch>(), std::move(message.file));
    if (kind == Kind::fetch) {
      const auto record = message.take<Record>();
      return mprun_.send(Message(Kind::piece, piece_of(record, message.take<std::size_t>())));
    }
    if (kind == Kind::host_memory) {
      host_memory_ = std::move(message.file);
      return;
    }
    if (kind == Kind::ping) return mprun_.send(Message(Kind::ping, message.take<std::uint64_t>()));
    if (kind == Kind::status_wanted) return report_status();
    if (!program_) return;
    switch (kind) {
      case Kind::credit: {
        const auto stream = message.take<std::size_t>();
        return streams_->add_credit(stream, message.take<std::size_t>());
      }
      case Kind::close_output:
        return streams_->close_output(message.take<std::size_t>());
      case Kind::input:
        return streams_->add_input(message.take<std::string>());
      case Kind::memory:
        return library_->pass_memory(message.file);
      case Kind::value: {
        const auto job = message.take<std::size_t>();
        const auto writer = message.take<int>();
        return library_->exchange().deliver(job, writer, message.take<std::string>());
      }
      case Kind::signal:
        return pass_on(message.take<int>());
      case Kind::terminate: {
        const auto signal = message.take<int>();
        return message.take<bool>() ? terminate_once(signal) : terminate(signal);
      }
      case Kind::abandon_quit:
        return library_->abandon_quit();
      case Kind::kill:
        return kill_program();
      case Kind::suspend:
        loop_.stop_clock();
        return program_->signal_group(SIGSTOP);
      case Kind::resume:
        program_->signal_group(SIGCONT);
        program_->reap();
        loop_.restart_clock();
        return report_if_ended();
      case Kind::extend:
        return library_->extend_deadline(message.take<Duration>());
      default:
        throw std::runtime_error("mprun is of another release");
    }
  }

  void forget_last_life() {
    if (program_) program_->kill();
    program_.reset();
    streams_.reset();
    library_.reset();
    group_time_left_ = time_for_group;
    overdue_status_ = 0;
    ended_ = false;
  }

  void launch(const Launch& launch, os::FileDescriptor input) try {
    forget_last_life();
    is_worker_ = launch.pe != main_pe;
    if (!launch.directory.empty() && chdir(launch.directory.c_str()) != 0) {
      const std::string cause = os::describe_errno(errno);
      return report(
          {.phase = Phase::not_run,
           .status = cannot_start,
           .cause = "cannot enter the working directory '" + launch.directory + "': " + cause});
    }
    withhold_mpiruns_pipes(launch.callers_pipes);
    if (!launch.offers_survival) host_memory_ = {};
    library_.emplace(loop_, mprun_, hello_.rank, launch, host_memory_,
                     std::bind_front(&Agent::on_stuck, this));
    streams_.emplace(loop_, mprun_, launch, std::move(input));
    environment_.set_all(Environment::of(launch.variables));
    environment_.merge(Environment::of(launch.default_variables));
    spare_small_dev_shm(environment_);
    environment_["MPRUN_PE"] = std::to_string(launch.pe);
    library_->add_variables(environment_);
    // Any PE may turn out to be the main one.
    if (launch.keeps_trace) {
      trace_ = os::make_memory_file();
      environment_["MPSYSTEM_TRACE"] = trace_.path();
    }
    program_.emplace(
        loop_,
        Spawn{launch.command, environment_, streams_->programs_ends(), launch.ignored_signals},
        launch.quit_timeout, launch.grace);
    streams_->close_programs_ends();
    mprun_.send(Message(Kind::started, program_->process()));
  } catch (const std::system_error& failure) {
    const bool missing = failure.code() == std::errc::no_such_file_or_directory;
    report({.phase = Phase::not_run,
            .status = missing ? cannot_find : cannot_execute,
            .cause = "cannot run '" + launch.command.front() +
                     "': " + (missing ? "no such program there" : cause_of(failure.code()))});
  }

  [[nodiscard]] pid_t pe_process() const {
    return library_->process() != 0 ? library_->process() : program_->process();
  }

  void pass_on(int signal) {
    relay_.pass_on(signal, [this, signal](bool had_it) {
      if (library_) library_->catch_up();
      if (!had_it && program_ && !program_->wait_status())
        kill(pe_process(), signal);  // it may be ending
    });
  }

  void terminate_once(int signal) {
    loop_.restart_clock();
    if (program_) program_->expect_signal();
    relay_.pass_on(signal, [this, signal](bool had_it) { terminate(had_it ? 0 : signal); });
  }

  void on_stuck(int status) {
    overdue_status_ = status;
    kill_program();
  }

  void terminate(int signal) {
    loop_.restart_clock();
    if (!program_) return;
    library_->catch_up();
    unlink_mpich_files();
    program_->terminate(signal);
  }

  void kill_program() {
    unlink_mpich_files();
    program_->kill();
  }

  // It may be waiting in MPI_Init, for a PE that will never come.
  void unlink_mpich_files() {
    if (program_->wait_status()) return;
    os::unlink_mpich_files(std::to_string(
        library_->phase() == Phase::joined ? library_->reporter() : program_->process()));
  }

  void report_status() {
    if (!program_)
      return mprun_.send(Message(Kind::status, 0, std::string("waits until every PE can start")));
    const auto send = [this](const std::string& text) {
      mprun_.send(Message(Kind::status, pe_process(), text));
    };
    const std::string state = stat_field(pe_process(), 3);
    if (state == "T") return send("does not answer: it is stopped");
    library_->ask_status([=](const std::string& text) {
      send(text == LibraryConnection::no_answer && state == "t" ? text + ": a debugger holds it"
                                                                : text);
    });
  }

  void on_signal(const signalfd_siginfo& info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) {
      if (program_) program_->reap();
      return report_if_ended();
    }
    relay_.witness(signal);
    if (signal == SIGUSR1 || signal == SIGUSR2) return;
    evicted_ = true;
    signal == eviction_signal() ? terminate_once(SIGTERM) : terminate(0);
    if (!program_) mprun_.close();
  }

  void on_closed(int error) {
    if (os::means_silence(error)) status_ = agent_cut_off;
    if (!program_ || ended_) return;
    status_ = std::max(status_, failed);
    for (std::size_t stream = 0; stream < stream_count; ++stream) streams_->close_output(stream);
    library_->catch_up();
    may_be_survived() ? kill_program() : terminate(SIGTERM);
    library_->abandon_quit();  // nobody is left to say whether another PE has gone
  }

  [[nodiscard]] bool may_be_survived() const { return is_worker_ && library_->is_enlisted(); }

  // The survivors will reuse its memory, so nothing of that life may still run. The process that
  // joined may have left the group.
  bool end_life() {
    program_->kill();
    const pid_t joined = library_->reporter();
    if (joined == 0 || joined == program_->process() || !is_alive(joined)) {
      return !program_->group_exists();
    }
    kill(joined, SIGKILL);  // it may be ending
    return group_time_left_ <= 0s;
  }

  // What remains of the PE's group may be a filter, such as tee, that is still passing its output
  // on. Or it is the program of a script, which a scheduler has signalled ahead of this agent, and
  // its grace is about to begin.
  [[nodiscard]] bool awaits_group(int status) const {
    const bool terminated = WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
    return group_time_left_ > 0s && program_->group_exists() &&
           (terminated || (status == 0 && streams_->output_is_open()));
  }

  void check_group() {
    const bool reader_holds_filter = program_->wait_status() == 0 && streams_->awaits_credit();
    if (!reader_holds_filter) group_time_left_ -= group_check_interval;
    report_if_ended();
  }

  void report_if_ended() {
    if (ended_ || !program_ || !program_->wait_status()) return;
    const int status = *program_->wait_status();
    library_->catch_up();
    if (may_be_survived() ? !end_life() : awaits_group(status)) {
      return group_timer_.start(group_check_interval);
    }
    library_->finish();
    streams_->finish();
    Exit ending{library_->phase(), exit_status_of(status),
                WIFSIGNALED(status) ? WTERMSIG(status) : 0};
    ending.in_mid_job = ending.phase == Phase::joined;
    if (overdue_status_ != 0) ending = {Phase::overdue, overdue_status_};
    if (program_->was_stopped_for_too_long()) ending.phase = Phase::stopped;
    if (evicted_) ending.phase = Phase::evicted;
    std::optional<observe::Log>& log = library_->log();
    if (log) log->cut_short(observe::read_time_of_day());
    ending.reported = log && log->header().reported != 0;
    ending.has_trace = trace_ && os::size_of(trace_) > 0 && (ending.reported || !log);
    report(ending);
  }

  void report(const Exit& ending) {
    ended_ = true;
    mprun_.send(Message(Kind::ended, ending));
  }

  std::string piece_of(Record record, std::size_t offset) {
    os::Mapping trace;
    Bytes whole;
    if (record == Record::trace) {
      trace = os::Mapping::shared(trace_, os::size_of(trace_));
      whole = {trace.data(), trace.size()};
    } else if (library_ && library_->log()) {
      whole = record == Record::log_head ? library_->log()->head() : library_->log()->spans();
    }
    const Bytes rest = whole.subspan(std::min(offset, whole.size()));
    return {reinterpret_cast<const char*>(rest.data()), std::min(rest.size(), max_piece)};
  }

  Hello hello_;
  Environment environment_;
  os::FileDescriptor host_memory_;
  EventLoop loop_;
  Ticker silence_ticker_;
  Connection mprun_;
  SignalWatch signals_;
  SignalRelay relay_{loop_};
  std::optional<LibraryConnection> library_;
  std::optional<ProgramStreams> streams_;
  std::optional<Program> program_;
  os::FileDescriptor trace_;
  Duration group_time_left_ = time_for_group;
  Timer group_timer_{loop_, [this] { check_group(); }};
  int overdue_status_ = 0;
  bool is_worker_ = false;
  bool evicted_ = false;
  bool ended_ = false;
  int status_ = 0;
};

}  // namespace

int serve_mprun(Link link, Duration host_timeout, Hello hello, Environment environment,
                os::FileDescriptor host_memory) {
  return Agent(std::move(link), host_timeout, std::move(hello), std::move(environment),
               std::move(host_memory))
      .run();
}

}  // namespace mpsystem::mprun
