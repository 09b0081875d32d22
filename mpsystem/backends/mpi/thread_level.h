// The helper thread needs MPI_THREAD_MULTIPLE, since the program may call MPI at the same time.
// Some MPIs make that dear.
#pragma once

#include <string>

#include "mpsystem/backends/mpi/implementation.h"

namespace mpsystem::mpi {

// Before MPI_Init: the level to ask for. It may set a variable, which ProcessState removes.
int prepare_thread_level(const Implementation& mpi);

// Why MPI has a level below MPI_THREAD_MULTIPLE, and the cure. `asked` is the level that the
// library asked for, or MPI_UNDEFINED if the program initialised MPI.
std::string explain_low_level(const Implementation& mpi, int asked);

}  // namespace mpsystem::mpi
