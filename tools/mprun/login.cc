#include "tools/mprun/login.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <algorithm>
#include "tools/mprun/message.h"
#include "tools/mprun/notes.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

constexpr const char* login_variable = "MPRUN_LOGIN";
constexpr const char* launcher_variable = "HYDRA_LAUNCHER_EXEC";
// The first option of MPICH's daemon. Before it comes the daemon, and for ssh the host before that.
constexpr const char* daemons_option = "--control-port";

Login read_login(const std::string& path) {
  const os::FileDescriptor file(os::checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open"));
  Message message(read_to_end(file));
  message.take<Kind>();
  return message.take<Login>();
}

// Slurm signals every process of a step or, where it tracks them by cgroup, only the tasks. The
// daemon would die of SIGUSR2 and swallow the others, so a shell is the task, and tells mprun.
std::string task_script() {
  std::string script = R"(trap '' USR2 QUIT ALRM; "$@" & )";
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) {
    const std::string number = std::to_string(signal);
    script.append(R"(trap 'again=1; [ "$SLURM_NODEID" != 0 ] || echo )").append(note::signal);
    script.append(number).append("' ").append(number).append("; ");
  }
  return script + R"(while again=; wait $!; status=$?; [ "$again" ]; do :; done; exit $status)";
}

}  // namespace

os::FileDescriptor stand_in_for(Login login, Environment& mpiruns) {
  os::FileDescriptor file = file_holding(Message(Kind::launch, std::move(login)).bytes());
  mpiruns[login_variable] = file.path();
  mpiruns[launcher_variable] = own_program();
  return file;
}

void forget_stand_in(Environment& environment) {
  if (environment.erase(login_variable) > 0) environment.erase(launcher_variable);
}

bool is_called_for_login(const Words& arguments) {
  return std::getenv(login_variable) != nullptr &&
         std::ranges::find(arguments, daemons_option) - arguments.begin() >= 2 &&
         std::ranges::count(arguments, daemons_option) > 0;
}

int log_in(Words arguments) {
  Environment environment = Environment::of_this_process();
  const Login login = read_login(environment.get(login_variable));
  forget_stand_in(environment);
  environment.merge(Environment::of(login.environment));

  const auto daemon = std::ranges::find(arguments, daemons_option) - 1;
  if (login.is_srun) {
    arguments.insert(daemon, {"/bin/sh", "-c", task_script(), "sh"});
  } else {
    std::string& host = daemon[-1];
    if (const std::string address = Environment::of(login.addresses).get(host); !address.empty())
      host = address;
    note::send(note::login, std::to_string(getpid()) + " " + host);
    // Or to every process of the job, and it would kill ssh.
    if (std::signal(SIGUSR1, SIG_IGN) == SIG_ERR) os::throw_errno("signal");
    // Over a dead link it would outlive mpirun by hours.
    os::checked(prctl(PR_SET_PDEATHSIG, SIGTERM), "prctl");
  }
  arguments.insert(arguments.begin(), login.program);
  execvpe(login.program.c_str(), CStrings(arguments).data(),
          CStrings(environment.entries()).data());
  const std::string cause = os::describe_errno(errno);
  note::send(note::failure,
             "cannot run '" + login.program + "' to reach the other hosts: " + cause);
  return cannot_find;
}

}  // namespace mpsystem::mprun
