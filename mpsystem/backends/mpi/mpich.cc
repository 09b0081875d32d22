#include "mpsystem/backends/mpi/mpich.h"

#include <cstdlib>
#include <thread>

#include "mpsystem/backends/mpi/check.h"
#include "mpsystem/backends/mpi/wire.h"
#include "mpsystem/base/variable.h"

namespace mpsystem::mpi::mpich {
namespace {

constexpr auto finalize_pause = std::chrono::milliseconds(100);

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
// on a virtual machine, and a job on one host has no use for it. Over libfabric, it aborts if hwloc
// does not know a card.
void skip_device_search(const Implementation& mpi) {
  if (mpi.mpich_device != "ch4:ucx") return;
  if (variable("PMI_SIZE").empty() || variable("MPI_LOCALNRANKS") != variable("PMI_SIZE")) return;
  setenv("HWLOC_COMPONENTS", "-pci,-linuxio", 0);  // if it fails, the start is only slower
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
