#include "mpsystem/mpi/mpich.h"

#include <sys/prctl.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "mpsystem/mpi/check.h"
#include "mpsystem/mpi/wire.h"

namespace mpsystem::mpi::mpich {
namespace {

constexpr auto finalize_pause = std::chrono::milliseconds(100);

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_dumpable() { return prctl(PR_GET_DUMPABLE) == 1; }

// A UCX_TLS that starts with ^ names the transports to leave out.
bool is_list_to_use(std::string_view value) { return !value.empty() && value.front() != '^'; }

// What UCX_TLS should be. Two transports need the right to trace their peers: posix opens
// /proc/PID/fd.
std::string transports() {
  std::string value(variable("UCX_TLS"));
  if (is_dumpable() || is_list_to_use(value)) return value;
  return value + (value.empty() ? "^" : ",") + "posix,cma";
}

// MPI's own collectives need not send to each rank directly.
void greet_everyone(const Communicator& all) {
  constexpr int tag = MpiWire::greeting_tag;
  std::vector<MPI_Request> receives(static_cast<std::size_t>(all.size()));
  std::vector<MPI_Request> sends(receives.size());
  for (std::size_t index = 0; index < receives.size(); ++index) {
    const int peer = static_cast<int>(index);
    check(all.pe(), "MPI_Irecv",
          MPI_Irecv(nullptr, 0, MPI_BYTE, peer, tag, all.get(), &receives[index]));
    check(all.pe(), "MPI_Isend",
          MPI_Isend(nullptr, 0, MPI_BYTE, peer, tag, all.get(), &sends[index]));
  }
  for (MPI_Request& request : receives) all.await("MPI_Irecv", MPI_SUCCESS, request);
  for (MPI_Request& request : sends) all.await("MPI_Isend", MPI_SUCCESS, request);
}

}  // namespace

// MPICH has hwloc read every PCI device, to choose among network cards. That is a third of MPI_Init
// on a virtual machine, and a job on one host has no use for it.
void skip_device_search() {
  if (variable("PMI_SIZE").empty() || variable("MPI_LOCALNRANKS") != variable("PMI_SIZE")) return;
  setenv("HWLOC_COMPONENTS", "-pci,-linuxio", 0);  // if it fails, the start is only slower
}

void avoid_ptrace_if_not_dumpable() {
  if (is_dumpable()) return;
  // If these fail, MPI says what it may not do.
  setenv("UCX_TLS", transports().c_str(), 1);
  setenv("MPIR_CVAR_CH4_CMA_ENABLE", "0", 0);
}

// Without cma, UCX takes TCP for large messages.
bool may_use_tcp_within_host() {
  const std::string value = transports();
  const auto names = [&](const char* transport) {
    return value.find(transport) != std::string::npos;
  };
  if (is_list_to_use(value)) return names("tcp");
  int ptrace_scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> ptrace_scope;
  return !names("tcp") && (names("cma") || names("sm") || names("shm") || ptrace_scope >= 2);
}

void FinalizeGuard::prepare(const Communicator& all, bool greet) const {
  if (!active_) return;
  if (greet) greet_everyone(all);
  all.barrier();
}

void FinalizeGuard::pause() const {
  if (active_) std::this_thread::sleep_for(finalize_pause);
}

}  // namespace mpsystem::mpi::mpich
