#include "tools/mprun/agent_start.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <algorithm>
#include <cstring>
#include "mpsystem/os/memory.h"
#include "tools/mprun/agent.h"
#include "tools/mprun/login.h"
#include "tools/mprun/notes.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

constexpr int start_failed = 1;

using Complaint = void (*)(const std::string& cause);

std::span<char>& command_line() {
  static std::span<char> bytes;
  return bytes;
}

// `pkill -f mprun` must miss it, as it takes a signal for one that its PE has had too.
void take_agents_name() {
  const std::string name = "pe-agent";
  os::checked(prctl(PR_SET_NAME, name.c_str()), "prctl");
  std::ranges::fill(command_line(), '\0');
  name.copy(command_line().data(), command_line().size());
}

int rank_in(const Environment& environment) {
  for (const char* const name :
       {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "SLURM_PROCID"}) {
    if (const auto rank = parse_count(environment.get(name), 0, 1U << 30))
      return static_cast<int>(*rank);
  }
  return 0;
}

std::string cannot_fork() { return cannot_start_pe({errno, std::generic_category()}); }

int run_agent(const Contact& contact, Hello hello, const Environment& environment,
              Complaint complain, os::FileDescriptor host_memory = {}) noexcept {
  try {
    // In a session of its own, it gets no signal that is meant for mprun or mpirun.
    os::checked(setsid(), "setsid");
    take_agents_name();
    os::checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
    block_signals({SIGPIPE});
    Link link = connect_to_mprun(contact);
    // Whoever reads these must not wait for an agent.
    const os::FileDescriptor null = open_null();
    for (const int stream : {0, 1, 2}) os::checked(dup2(null.get(), stream), "dup2");
    return serve_mprun(std::move(link), contact.host_timeout, std::move(hello), environment,
                       std::move(host_memory));
  } catch (const std::exception& failure) {
    complain("host " + host_name() + ": " + failure.what());
    return start_failed;
  }
}

void send_failure(const std::string& cause) { note::send(note::failure, cause); }

// Returns the processes, in each of which `run` is given its rank and its variables.
template <typename Run>
std::vector<pid_t> fork_each(Ranks ranks, Pe pe_count, Environment environment, Run run) {
  std::vector<pid_t> agents;
  for (Pe rank = ranks.first; rank < ranks.first + ranks.count; ++rank) {
    const pid_t agent = agents.emplace_back(fork());
    if (agent < 0) {
      const std::string cause = cannot_fork();
      agents.pop_back();
      for (const pid_t each : agents) {
        if (kill(each, SIGKILL) == 0) os::checked(waitpid(each, nullptr, 0), "waitpid");
      }
      throw Refusal(cause, cannot_start);
    }
    if (agent != 0) continue;
    // As MPICH would, for scripts that go by them.
    environment["PMI_RANK"] = std::to_string(rank);
    environment["PMI_SIZE"] = std::to_string(pe_count);
    _exit(run(static_cast<int>(rank), environment));
  }
  return agents;
}

int await_signal(const sigset_t& signals) {
  return os::checked(os::uninterrupted([&] { return sigwaitinfo(&signals, nullptr); }),
                     "sigwaitinfo");
}

// Until the agent has ended. A scheduler would take this process's end for that of the PE.
int await_agent(pid_t agent, const sigset_t& signals) {
  for (int status = 0;;) {
    if (await_signal(signals) != SIGCHLD) os::checked(kill(agent, eviction_signal()), "kill");
    if (os::checked(waitpid(agent, &status, WNOHANG), "waitpid") == agent)
      return exit_status_of(status);
  }
}

}  // namespace

void note_command_line(std::span<char*> arguments) {
  if (arguments.empty()) return;
  command_line() = {arguments.front(), arguments.back() + std::strlen(arguments.back())};
}

std::vector<pid_t> fork_agents(const Plan& plan, Listeners& listeners, Ranks ranks,
                               const std::string& host) {
  return fork_each(
      ranks, plan.pe_count, plan.environment, [&](int rank, const Environment& environment) {
        listeners.local = {};
        return run_agent(
            listeners.contact, {.rank = rank, .host = host, .stands_in = host != host_name()},
            environment,
            [](const std::string& cause) { write_all(STDERR_FILENO, own_line(cause)); });
      });
}

Words hosts_agents_words(const Contact& contact, Ranks ranks, Pe pe_count, unsigned attempt) {
  return {own_program(),
          hosts_agents_option,
          MPRUN_VERSION,
          contact.text(),
          std::to_string(ranks.first),
          std::to_string(ranks.count),
          std::to_string(pe_count),
          std::to_string(attempt)};
}

int run_hosts_agents(const Words& arguments) try {
  if (arguments.size() != 7 || arguments[1] != MPRUN_VERSION)
    throw Refusal("host " + host_name() + " cannot run this release of mprun: it has " +
                  version_line());
  const auto number = [&](std::size_t place) {
    return parse_count(arguments[place], 0, max_pes).value_or(0);
  };
  const Contact contact = Contact::parse(arguments[2]);
  const Ranks ranks{number(3), number(4)};
  const Environment own = Environment::of_this_process();
  block_signals({SIGQUIT, SIGTSTP, SIGPIPE});
  const sigset_t signals = block_signals({SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2});
  os::FileDescriptor memory = os::make_memory_file();
  const unsigned attempt = parse_count(arguments[6], 0, 1U << 30).value_or(0);
  std::vector<pid_t> agents =
      fork_each(ranks, number(5), own, [&](int rank, const Environment& environment) {
        return run_agent(contact, {.rank = rank, .host = host_name(), .attempt = attempt},
                         environment, send_failure, std::move(memory));
      });

  // A scheduler would take this process's end for that of the PEs.
  int worst = 0;
  while (!agents.empty()) {
    const int signal = await_signal(signals);
    if (signal != SIGCHLD && signal != SIGHUP && own.contains("SLURM_STEP_ID")) {
      // Slurm signals each host's step, and may reach only this process of it.
      if (ranks.first == 0) note::send_once(note::signal, std::to_string(signal));
    } else if (signal == SIGHUP || signal == SIGINT || signal == SIGTERM) {
      for (const pid_t agent : agents) os::checked(kill(agent, eviction_signal()), "kill");
    }
    std::erase_if(agents, [&](pid_t agent) {
      int status = 0;
      if (os::checked(waitpid(agent, &status, WNOHANG), "waitpid") != agent) return false;
      worst = std::max(worst, exit_status_of(status));
      return true;
    });
  }
  return worst;
} catch (const Refusal& refusal) {
  send_failure(refusal.what());
  return start_failed;
}

// mpirun may kill the process that it started without warning. That one only waits, so that the
// agent lives to end the PE's whole group and to pass on its last words.
int run_agent_under_mpirun(const Contact& contact) {
  Environment environment = Environment::of_this_process();
  forget_stand_in(environment);
  block_signals({SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP});
  const sigset_t signals = block_signals({SIGCHLD, SIGHUP, SIGINT, SIGTERM});

  const pid_t daemon = getppid();
  const pid_t waiter = getpid();
  const pid_t agent = fork();
  if (agent < 0) {
    send_failure(cannot_fork());
    return start_failed;
  }
  if (agent == 0) {
    if (prctl(PR_SET_PDEATHSIG, eviction_signal()) != 0 || getppid() != waiter) _exit(start_failed);
    _exit(run_agent(contact, {rank_in(environment), host_name()}, environment, send_failure));
  }
  const int status = await_agent(agent, signals);
  // MPICH's daemon clears a host that is cut off by itself. Open MPI's has to be told. If it has
  // gone, the parent is whoever adopts orphans, such as the user's systemd.
  if (status == agent_cut_off && environment.contains("OMPI_COMM_WORLD_RANK") &&
      getppid() == daemon) {
    os::checked(kill(daemon, SIGTERM), "kill");
  }
  return status;
}

}  // namespace mpsystem::mprun
