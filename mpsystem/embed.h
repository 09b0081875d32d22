// For programs that use MPI themselves.
#pragma once

#include <mpi.h>

#include <memory>

#include "mpsystem/mpsystem.h"

namespace mpsystem {

// Makes a job of the processes in `communicator`, which must stay valid until start returns. The
// job works on private duplicates, and quit leaves MPI running, so another job may follow.
MPSYSTEM_API std::unique_ptr<MPSystem> create_embedded(MPI_Comm communicator,
                                                       const Options& options = {});

}  // namespace mpsystem
