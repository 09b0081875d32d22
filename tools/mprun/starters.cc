#include "tools/mprun/starters.h"

#include <sys/wait.h>
#include <algorithm>
#include "tools/mprun/agent_command.h"
#include "tools/mprun/agent_start.h"
#include "tools/mprun/tcp_hosts.h"

namespace mpsystem::mprun {
namespace {

// For the launchers, once their agents have been dismissed.
constexpr Duration time_to_end = 10s;
constexpr Duration time_to_clean_up = 3s;  // if it may be waiting for something that is gone

}  // namespace

Starters::Starters(const Plan& plan, const std::optional<Mpi>& mpi, const MpirunOptions& options,
                   Listeners& listeners)
    : has_mpirun_(mpi.has_value()) {
  if (mpi) {
    if (!plan.on_this_host) listeners.listen_to_other_hosts(options.interfaces, options.ports);
    launchers_.emplace_back(agent_command(*mpi, plan, options, listeners.contact.text()));
  } else if (plan.is_tcp()) {
    start_hosts(plan, listeners);
  } else {
    fork_here(plan, listeners, {0, plan.pe_count}, host_name());
  }
  contact_ = listeners.contact;
}

void Starters::fork_here(const Plan& plan, Listeners& listeners, Ranks ranks,
                         const std::string& host) {
  std::ranges::copy(fork_agents(plan, listeners, ranks, host), std::back_inserter(own_agents_));
  for (Pe index = 0; index < ranks.count; ++index) sites_.push_back({{ranks.first + index, 1}});
}

// mprun has threads by now, so it cannot just fork an agent.
void Starters::start_again(const Plan& plan, Site& site, unsigned attempt) {
  launchers_.remove_if([old = site.launcher](const Launcher& each) { return &each == old; });
  site.launcher = nullptr;
  const Words words = hosts_agents_words(contact_, site.ranks, plan.pe_count, attempt);
  site.launcher =
      site.host != nullptr
          ? &launchers_.emplace_back(command_for_host(plan, *site.host, words), site.host->name)
          : &launchers_.emplace_back(LauncherCommand{plan.environment, words}, host_name());
}

// Those that it forks come first, so that they inherit no key and no launcher's pipe.
void Starters::start_hosts(const Plan& plan, Listeners& listeners) {
  std::vector<std::pair<const Host*, Ranks>> remote;
  Ranks ranks;
  for (const Host& host : plan.hosts) {
    ranks = {ranks.first + ranks.count, host.slots};
    if (!is_forked(plan, host)) {
      remote.emplace_back(&host, ranks);
      continue;
    }
    const bool stands_in = plan.on_this_host && plan.hosts.size() > 1;
    fork_here(plan, listeners, ranks, stands_in ? host.name : host_name());
  }
  if (!plan.on_this_host) listeners.listen_to_other_hosts({}, {});
  for (const auto& [host, its_ranks] : remote) {
    launchers_.emplace_back(
        command_for_host(plan, *host,
                         hosts_agents_words(listeners.contact, its_ranks, plan.pe_count)),
        host->name);
    sites_.push_back({its_ranks, host, &launchers_.back()});
  }
}

bool Starters::reap() {
  for (Launcher& launcher : launchers_) launcher.reap();
  return std::erase_if(own_agents_,
                       [](pid_t agent) { return waitpid(agent, nullptr, WNOHANG) == agent; }) > 0;
}

void Starters::await_end(EventLoop& loop, bool incomplete) {
  const auto ended = [this] { return have_ended(); };
  if (incomplete) std::ranges::for_each(launchers_, &Launcher::terminate);
  if (loop.run_until(ended, incomplete ? time_to_clean_up : time_to_end) || launchers_.empty())
    return;
  std::ranges::for_each(launchers_, &Launcher::kill);
  loop.run_until(ended, time_to_end);
}

bool Starters::have_ended() const {
  return own_agents_.empty() && std::ranges::all_of(launchers_, [](const Launcher& launcher) {
           return launcher.status().has_value();
         });
}

}  // namespace mpsystem::mprun
