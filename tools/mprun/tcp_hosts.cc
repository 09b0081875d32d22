#include "tools/mprun/tcp_hosts.h"

#include <algorithm>
#include <filesystem>
#include "tools/mprun/agent_command.h"

namespace mpsystem::mprun {

bool is_forked(const Plan& plan, const Host& host) {
  if (plan.launcher == Words{"fork"}) return true;
  return plan.launcher == Words{"ssh"} && plan.options.launcher.empty() && is_this_host(host);
}

LauncherCommand command_for_host(const Plan& plan, const Host& host, const Words& words) {
  LauncherCommand command{plan.environment, plan.launcher};
  // A batch system may send them to every process of the job.
  command.ignored.set(SIGUSR1 - 1);
  const std::string program = std::filesystem::path(plan.launcher.front()).filename();
  if (program == "srun") {
    keep_only_launchers_variables(command.environment);
    std::erase_if(command.environment,
                  [](const auto& each) { return each.first.starts_with("SLURM_CPU_BIND"); });
    // It would kill the PEs with no grace. It ends when their agents do.
    command.on_mpruns_death = 0;
    command.add({"--nodelist=" + host.name, "--nodes=1", "--ntasks=1", "--ntasks-per-node=1",
                 "--whole", "--overlap", "--mpi=none", "--export=ALL", "--chdir=/"});
    command.add(words);
    return command;
  }
  // It has no terminal on which to ask for a password.
  if (program == "ssh") command.add({"-x", "-T", "-o", "BatchMode=yes"});
  command.add({host.login()});
  for (const std::string& word : words) command.add({shell_word(word)});
  return command;
}

std::string describe_hosts(const Plan& plan) {
  std::string text;
  for (const Host& host : plan.hosts) {
    Words words = is_forked(plan, host) ? Words{"fork"} : command_for_host(plan, host, {}).words;
    std::ranges::transform(words, words.begin(), shell_word);
    text += "# " + std::to_string(host.slots) + (host.slots == 1 ? " PE on " : " PEs on ") +
            host.login() + ", by " + joined(words, " ") + "\n";
  }
  return text;
}

}  // namespace mpsystem::mprun
