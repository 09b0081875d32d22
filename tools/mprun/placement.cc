#include "tools/mprun/placement.h"

#include <algorithm>
#include <numeric>
#include "mpsystem/base/pe_number.h"
#include "mpsystem/base/text.h"
#include "mpsystem/os/cores.h"
#include "tools/mprun/interfaces.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

std::size_t slots_of(const std::vector<Host>& hosts) {
  const auto add = [](std::size_t sum, const Host& host) { return sum + host.slots; };
  return std::accumulate(hosts.begin(), hosts.end(), 0UL, add);
}

// For the PEs that find no slot.
void add_slots(Plan& plan) {
  for (std::size_t placed = slots_of(plan.hosts); placed < plan.pe_count;) {
    const std::size_t before = placed;
    for (Host& host : plan.hosts) {
      if (placed == plan.pe_count || host.slots == host.max_slots) continue;
      ++host.slots;
      ++placed;
    }
    if (placed == before) {
      throw Refusal(plan.options.host_file + ": max_slots allows " + std::to_string(placed) +
                    " PEs in all, not " + std::to_string(plan.pe_count));
    }
  }
}

// mpirun goes by ssh to this host under most of its names, and MPICH has the other hosts call back
// by the name that it is given. A scheduler has its own names, and loopback addresses alone may
// stand for several hosts.
void rename_this_host(Plan& plan, bool is_alone) {
  for (Host& host : plan.hosts) {
    if (!host.is_plain() && is_this_host(host))
      host = {host.is_ipv6() ? "localhost" : host.name, host.slots};
    if (has_scheduler(plan.environment) && !plan.hides_slurm) continue;
    const std::string name = lower_case(host.name);
    const bool loops_back = name.starts_with("127.") && is_this_host(host);
    if (is_alone) {
      if (!loops_back) host.name = "localhost";
    } else if (host.is_plain() &&
               (loops_back || name == "localhost" || name == lower_case(host_name()))) {
      host.name = host_name();
    }
  }
}

std::size_t default_pe_count(const Plan& plan) {
  if (!plan.hosts.empty()) return slots_of(plan.hosts);
  const std::vector<unsigned> tasks = slurm_tasks(plan.environment);
  if (tasks.empty() || (!plan.needs_mpirun() && tasks.size() > 1)) {
    return os::Cores::of_this_thread().count() + (plan.options.survive ? 1 : 0);
  }
  return std::accumulate(tasks.begin(), tasks.end(), plan.options.survive ? 1UL : 0UL);
}

// In a job that survives, the main PE leaves the work to the others, so it takes no slot of theirs.
void add_slot_for_main_pe(Plan& plan) {
  if (!plan.options.survive || plan.options.pe_count || plan.hosts.empty()) return;
  if (Host& first = plan.hosts.front(); first.slots != first.max_slots) ++first.slots;
}

Pe checked_pe_count(Plan& plan) {
  add_slot_for_main_pe(plan);
  const std::size_t count = plan.options.pe_count ? *plan.options.pe_count : default_pe_count(plan);
  if (count > max_pes) {
    throw Refusal("the number of PEs must be from 1 to " + std::to_string(max_pes) + ", not '" +
                  std::to_string(count) + "'");
  }
  return static_cast<Pe>(count);
}

[[noreturn]] void refuse_for_one_host(Pe count) {
  throw Refusal(std::to_string(count) + " PEs are too many for one host; more than " +
                std::to_string(max_pes_on_one_host) +
                " need a host file, and MPI or the tcp backend");
}

// Several names may have turned out to mean this host.
void merge_hosts(std::vector<Host>& hosts) {
  std::map<std::string, std::size_t> places;
  std::vector<Host> merged;
  for (const Host& host : hosts) {
    const auto [place, is_new] = places.try_emplace(lower_case(host.login()), merged.size());
    is_new ? merged.push_back(host) : void(merged[place->second].slots += host.slots);
  }
  hosts = merged;
}

void place_on_tcp(Plan& plan) {
  const bool has_srun = has_slurm(plan.environment) && !lacks_srun(plan.environment);
  plan.launcher = plan.options.launcher;
  if (plan.launcher.empty()) plan.launcher = {has_srun ? "srun" : "ssh"};
  if (plan.hosts.empty() && has_srun) plan.hosts = slurm_hosts(plan.environment);
  plan.pe_count = checked_pe_count(plan);
  if (plan.hosts.empty()) plan.hosts = {{"localhost", plan.pe_count}};
  add_slots(plan);
  Pe unplaced = plan.pe_count;
  for (Host& host : plan.hosts) unplaced -= host.slots = std::min(host.slots, unplaced);
  std::erase_if(plan.hosts, [](const Host& host) { return host.slots == 0; });

  plan.on_this_host =
      plan.launcher == Words{"fork"} || std::ranges::all_of(plan.hosts, is_this_host);
  if (plan.options.launcher.empty() && !has_srun) {
    for (Host& host : plan.hosts) {
      const bool stands_in = plan.on_this_host && is_loopback(host.name);
      if (is_this_host(host)) host = {stands_in ? host.name : host_name(), host.slots};
    }
    merge_hosts(plan.hosts);
  }
  if (plan.hosts.size() == 1 && plan.pe_count > max_pes_on_one_host)
    refuse_for_one_host(plan.pe_count);
}

}  // namespace

void place(Plan& plan) {
  const Options& options = plan.options;
  if (!options.host_file.empty()) plan.hosts = read_host_file(options.host_file);
  if (plan.is_tcp()) return place_on_tcp(plan);
  const auto other = std::ranges::find_if_not(plan.hosts, is_this_host);
  if (!plan.needs_mpirun() && other != plan.hosts.end()) {
    throw Refusal(options.host_file + " names another host, " + other->login() +
                  ", but the local backend runs on this one alone");
  }
  plan.hides_slurm = lacks_srun(plan.environment) &&
                     (!plan.hosts.empty() || plan.environment.get("SLURM_JOB_NUM_NODES") == "1" ||
                      plan.environment.get("SLURM_NNODES") == "1");
  const bool mpirun_may_choose =
      plan.needs_mpirun() &&
      (!options.for_mpirun.empty() ||
       (plan.hosts.empty() && !plan.hides_slurm && names_hosts(plan.environment)));
  plan.on_this_host = !mpirun_may_choose && other == plan.hosts.end();

  plan.pe_count = checked_pe_count(plan);
  if (plan.pe_count > max_pes_on_one_host &&
      (!plan.needs_mpirun() || (plan.on_this_host && plan.hosts.empty()))) {
    refuse_for_one_host(plan.pe_count);
  }
  // mpirun would deal them out itself, but it is not told of the limits.
  if (std::ranges::any_of(plan.hosts, &Host::max_slots)) add_slots(plan);
  rename_this_host(plan, other == plan.hosts.end());
  if (plan.on_this_host && plan.hosts.empty()) plan.hosts = {{"localhost", plan.pe_count}};
}

}  // namespace mpsystem::mprun
