// The cures for MPICH's faults in starting and ending. With another MPI they do nothing.
#pragma once

#include "mpsystem/backends/mpi/communicator.h"
#include "mpsystem/backends/mpi/implementation.h"

namespace mpsystem::mpi::mpich {

// Before MPI_Init. It sets a variable, which ProcessState removes.
void skip_device_search(const Implementation& mpi);

// In MPI_Finalize, MPICH 4 over TCP asks each peer that it has sent to for a confirmation, then
// waits in a barrier that answers nobody, so a request that comes late hangs. None is late if every
// PE has sent to every other, and confirms only from inside MPI_Finalize, after making its own
// requests. `prepare` sees to the first, and `pause`, free of MPI calls, to the second.
class FinalizeGuard {
 public:
  FinalizeGuard() = default;
  // For a job that will finalise MPI. Every PE must give the same.
  FinalizeGuard(const Implementation& mpi, bool uses_tcp)
      : active_(uses_tcp && mpi.mpich_major > 0 && mpi.mpich_major < 5) {}

  [[nodiscard]] bool connects_every_pair() const { return active_; }

  // Collective, and the last use of MPI. A job that has failed to start has greeted nobody, and may
  // lack the descriptors.
  void prepare(const Communicator& all, bool greet) const;
  // Just before MPI_Finalize.
  void pause() const;

 private:
  bool active_ = false;
};

}  // namespace mpsystem::mpi::mpich
