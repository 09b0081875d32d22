#include "tools/mprun/agent.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include <algorithm>
#include "mpsystem/os/memory.h"
#include "mpsystem/os/mpich_files.h"
#include "tools/mprun/library_connection.h"
#include "tools/mprun/program.h"
#include "tools/mprun/program_streams.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

constexpr int failed = 1;
constexpr int cut_off = 2;
constexpr std::chrono::seconds silence_after_failure = 6s;
constexpr Duration filter_check_interval = 10ms;
constexpr std::size_t max_piece = 1 << 20;

int rank_in(const Environment& environment) {
  for (const char* const name :
       {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "SLURM_PROCID"}) {
    if (const auto rank = parse_count(environment.get(name), 0, 1U << 30))
      return static_cast<int>(*rank);
  }
  return 0;
}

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

std::string cannot_connect(const Contact& contact) {
  std::string text = "host " + host_name() + " cannot connect to mprun on port " +
                     std::to_string(contact.port) + " of";
  for (const std::string& address : contact.addresses) text += " " + address;
  return contact.addresses.empty() ? "host " + host_name() + " cannot connect to mprun" : text;
}

class Agent {
 public:
  Agent(os::FileDescriptor socket, int rank, Environment environment)
      : rank_(rank),
        environment_(std::move(environment)),
        mprun_(
            loop_, std::move(socket),
            {std::bind_front(&Agent::on_message, this), std::bind_front(&Agent::on_closed, this)}),
        signals_(loop_, block_signals({SIGCHLD, SIGHUP, SIGINT, SIGTERM}),
                 std::bind_front(&Agent::on_signal, this)) {
    block_signals({SIGPIPE, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP});
  }

  int run(const std::string& key) {
    mprun_.send(Message(Kind::hello, key, rank_, host_name()));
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
      case Kind::signal:
        return pass_on(message.take<int>());
      case Kind::terminate:
        return terminate(message.take<int>());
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
      case Kind::status_wanted:
        return report_status();
      default:
        throw std::runtime_error("mprun is of another release");
    }
  }

  void launch(const Launch& launch, os::FileDescriptor input) try {
    withhold_mpiruns_pipes(launch.callers_pipes);
    library_.emplace(loop_, mprun_, rank_, launch);
    streams_.emplace(loop_, mprun_, launch, std::move(input));
    Environment users = Environment::of(launch.missing_variables);
    if (users.contains("PWD")) environment_.erase("PWD");  // Open MPI 5 sets its own
    environment_.merge(users);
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
        launch.stop_limit);
    streams_->close_programs_ends();
    mprun_.send(Message(Kind::started, program_->process()));
  } catch (const std::system_error& failure) {
    const bool missing = failure.code() == std::errc::no_such_file_or_directory;
    report({.phase = Phase::not_run,
            .status = missing ? cannot_find : cannot_execute,
            .cause = "cannot run '" + launch.command.front() +
                     "': " + (missing ? "no such program there" : failure.code().message())});
  }

  [[nodiscard]] pid_t pe_process() const {
    return library_->process() != 0 ? library_->process() : program_->process();
  }

  void pass_on(int signal) {
    library_->catch_up();
    if (!program_->wait_status()) kill(pe_process(), signal);  // it may be ending
  }

  void terminate(int signal) {
    loop_.restart_clock();
    if (!program_) return;
    // It may be waiting in MPI_Init, for a PE that will never come.
    library_->catch_up();
    if (!program_->wait_status()) {
      os::unlink_mpich_files(std::to_string(
          library_->phase() == Phase::joined ? library_->reporter() : program_->process()));
    }
    program_->terminate(signal);
  }

  void report_status() {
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
    if (info.ssi_signo == SIGCHLD) {
      if (program_) program_->reap();
      return report_if_ended();
    }
    evicted_ = true;
    terminate(SIGTERM);
    if (!program_) mprun_.close();
  }

  void on_closed(int error) {
    if (error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH) status_ = cut_off;
    if (!program_ || ended_) return;
    status_ = std::max(status_, failed);
    for (std::size_t stream = 0; stream < stream_count; ++stream) streams_->close_output(stream);
    terminate(SIGTERM);
  }

  // What remains of the PE's group may be a filter, such as tee, that is still passing its output
  // on.
  [[nodiscard]] bool awaits_filter() const {
    return filter_time_left_ > 0s && program_->group_exists() && streams_->output_is_open();
  }

  void check_filter() {
    if (!streams_->awaits_credit()) filter_time_left_ -= filter_check_interval;
    report_if_ended();
  }

  void report_if_ended() {
    if (ended_ || !program_ || !program_->wait_status()) return;
    const int status = *program_->wait_status();
    if (status == 0 && awaits_filter()) return filter_timer_.start(filter_check_interval);
    library_->catch_up();
    streams_->finish();
    Exit ending{library_->phase(), exit_status_of(status),
                WIFSIGNALED(status) ? WTERMSIG(status) : 0};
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
    // The link may be why it failed.
    if (mprun_.is_open() && ending.phase != Phase::left && ending.status != 0) {
      limit_silence(mprun_.socket(), silence_after_failure);
    }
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

  int rank_;
  Environment environment_;
  EventLoop loop_;
  Connection mprun_;
  SignalWatch signals_;
  std::optional<LibraryConnection> library_;
  std::optional<ProgramStreams> streams_;
  std::optional<Program> program_;
  os::FileDescriptor trace_;
  Duration filter_time_left_ = 1s;
  Timer filter_timer_{loop_, [this] { check_filter(); }};
  bool evicted_ = false;
  bool ended_ = false;
  int status_ = 0;
};

}  // namespace

int run_agent(const Contact& contact, int rank, const Environment& environment) noexcept {
  try {
    // In a session of its own, it gets no signal that is meant for mprun or mpirun.
    os::checked(setsid(), "setsid");
    os::checked(prctl(PR_SET_NAME, "mprun-agent"), "prctl");
    os::checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
    os::FileDescriptor socket = connect_to_mprun(contact);
    if (!socket) throw std::runtime_error(cannot_connect(contact));
    // Whoever reads these must not wait for an agent.
    const os::FileDescriptor null = open_null();
    for (const int stream : {0, 1, 2}) os::checked(dup2(null.get(), stream), "dup2");
    return Agent(std::move(socket), rank, environment).run(contact.key);
  } catch (const std::exception& failure) {
    write_all(STDERR_FILENO, own_line(failure.what()));
    return failed;
  }
}

// mpirun may kill the process that it started without warning. That one only waits, so that the
// agent lives to end the PE's whole group and to pass on its last words.
int run_agent_under_mpirun() {
  Environment environment = Environment::of_this_process();
  if (!environment.contains(contact_variable))
    throw Refusal(std::string(agent_option) + " is for mprun's own use");
  const Contact contact = Contact::parse(environment.extract(contact_variable).mapped());
  spare_small_dev_shm(environment);
  block_signals({SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP});

  const pid_t waiter = getpid();
  const pid_t agent = os::checked(fork(), "fork");
  if (agent == 0) {
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != waiter) _exit(failed);
    _exit(run_agent(contact, rank_in(environment), environment));
  }
  int status = 0;
  os::checked(os::uninterrupted([&] { return waitpid(agent, &status, 0); }), "waitpid");
  // MPICH's daemon clears a host that is cut off by itself. Open MPI's has to be told.
  if (exit_status_of(status) == cut_off && environment.contains("OMPI_COMM_WORLD_RANK")) {
    os::checked(kill(getppid(), SIGTERM), "kill");
  }
  return exit_status_of(status);
}

}  // namespace mpsystem::mprun
