#include "tools/mprun/hosts.h"

#include <netdb.h>
#include <pwd.h>
#include <unistd.h>
#include <algorithm>
#include <memory>
#include "tools/mprun/interfaces.h"
#include "tools/mprun/process.h"
#include "tools/mprun/refusal.h"
#include "tools/mprun/scanning.h"

namespace mpsystem::mprun {
namespace {

bool is_this_user(const std::string& name) {
  const passwd* const user = getpwnam(name.c_str());
  return user != nullptr && user->pw_uid == geteuid();
}

bool leads_here(const std::string& name) {
  return std::ranges::any_of(addresses_of(name), [](const std::string& address) {
    const int family = address.find(':') == std::string::npos ? AF_INET : AF_INET6;
    return is_loopback(address) ||
           std::ranges::count(network_interfaces(family), address, &Interface::address) > 0;
  });
}

bool has_any(const Environment& environment, const Words& names) {
  return !environment.first_of(names).empty();
}

}  // namespace

bool has_slurm(const Environment& environment) {
  return has_any(environment, {"SLURM_JOB_ID", "SLURM_NODELIST"});
}

Words addresses_of(const std::string& name) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &wanted, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  Words addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next)
    addresses.push_back(address_text(*each->ai_addr));
  return addresses;
}

bool is_this_host(const Host& host) {
  if (!host.user.empty() && !is_this_user(host.user)) return false;
  const std::string name = lower_case(host.name);
  return name == "localhost" || name == lower_case(host_name()) || leads_here(host.name);
}

bool has_scheduler(const Environment& environment) {
  return has_slurm(environment) ||
         has_any(environment, {"PBS_NODEFILE", "LSB_MCPU_HOSTS", "PE_HOSTFILE", "LOADL_HOSTFILE",
                               "COBALT_NODEFILE"});
}

bool names_hosts(const Environment& environment) {
  return has_scheduler(environment) ||
         has_any(environment, {"HYDRA_HOST_FILE", "OMPI_MCA_orte_default_hostfile",
                               "PRTE_MCA_prte_default_hostfile"});
}

bool lacks_srun(const Environment& environment) {
  return has_slurm(environment) && !environment.find_on_path("srun");
}

// "4(x2),1" is three nodes.
std::vector<unsigned> slurm_tasks(const Environment& environment) {
  const std::string text = environment.get("SLURM_TASKS_PER_NODE");
  std::vector<unsigned> tasks;
  for (std::string_view rest = text; !rest.empty();) {
    const std::optional<unsigned> each = parse_count(take_all_of(rest, digits), 1, max_pes);
    std::optional<unsigned> nodes = 1;
    if (skip(rest, "(x")) {
      nodes = parse_count(take_all_of(rest, digits), 1, max_pes);
      if (!skip(rest, ")")) nodes.reset();
    }
    if (!each || !nodes || tasks.size() > max_pes || !(rest.empty() || skip(rest, ","))) {
      throw Refusal("cannot understand SLURM_TASKS_PER_NODE=" + text + "; give -n");
    }
    tasks.insert(tasks.end(), *nodes, *each);
  }
  return tasks;
}

std::vector<Host> slurm_hosts(const Environment& environment) {
  const std::string list = environment.first_of({"SLURM_JOB_NODELIST", "SLURM_NODELIST"});
  const std::vector<unsigned> tasks = slurm_tasks(environment);
  const Words names =
      environment.find_on_path("scontrol")
          ? split_at(output_of({"scontrol", "show", "hostnames", list}, environment), '\n')
          : Words{};
  if (names.empty() || names.size() != tasks.size())
    throw Refusal("scontrol cannot list the Slurm allocation's hosts, '" + list +
                  "'; give --hostfile");
  std::vector<Host> hosts;
  for (const std::string& name : names) hosts.push_back({name, tasks[hosts.size()]});
  return hosts;
}

}  // namespace mpsystem::mprun
