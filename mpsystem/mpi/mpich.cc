#include "mpsystem/mpi/mpich.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "mpsystem/mpi/check.h"
#include "mpsystem/mpi/process_state.h"
#include "mpsystem/mpi/wire.h"

namespace mpsystem::mpi::mpich {
namespace {

constexpr auto finalize_pause = std::chrono::milliseconds(100);
constexpr rlim_t descriptors_per_peer = 4;
constexpr rlim_t spare_descriptors = 16;

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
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

// Two of UCX's transports need the right to trace their peers: posix opens /proc/PID/fd.
void avoid_ptrace_if_not_dumpable() {
  if (prctl(PR_GET_DUMPABLE) != 1) setenv("UCX_TLS", "^posix,cma", 0);  // or MPI_Init says why not
}

// MPICH 5 removes its files from /dev/shm only in MPI_Finalize, so a killed job would leave them.
void unlink_shared_files() {
  if (major_version < 5) return;
  std::ifstream maps("/proc/self/maps");
  for (std::string mapping; std::getline(maps, mapping);) {
    const std::size_t path = mapping.find("/dev/shm/mpich_");
    // It fails for all but the first PE of a host, and then there is nothing to do.
    if (path != std::string::npos) unlink(&mapping[path]);
  }
}

FinalizeGuard::FinalizeGuard(int pe_count, int pes_elsewhere) {
  if (major_version == 0 || major_version >= 5) return;
  // One host uses TCP only when told to.
  tcp_peers_ =
      variable("UCX_TLS").find("tcp") != std::string_view::npos ? pe_count - 1 : pes_elsewhere;
}

std::string FinalizeGuard::reserve_descriptors() const {
  rlimit limit{};
  if (tcp_peers_ == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0) return {};
  const rlim_t needed = open_descriptors().size() + spare_descriptors +
                        descriptors_per_peer * static_cast<rlim_t>(tcp_peers_);
  if (limit.rlim_cur >= needed) return {};
  // The program keeps the room that it had, as far as that goes.
  const rlimit raised{std::min(limit.rlim_cur + needed, limit.rlim_max), limit.rlim_max};
  if (raised.rlim_cur >= needed && setrlimit(RLIMIT_NOFILE, &raised) == 0) return {};
  return "talking to " + std::to_string(tcp_peers_) + " PEs over TCP may take " +
         std::to_string(needed) + " open files, but the limit (ulimit -n) is " +
         std::to_string(limit.rlim_max);
}

void FinalizeGuard::prepare(const Communicator& all, bool greet) const {
  if (tcp_peers_ == 0) return;
  if (greet) greet_everyone(all);
  all.barrier();
}

void FinalizeGuard::pause() const {
  if (tcp_peers_ != 0) std::this_thread::sleep_for(finalize_pause);
}

}  // namespace mpsystem::mpi::mpich
