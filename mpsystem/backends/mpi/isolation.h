// MPI's fastest ways within a host need the right to trace the other PEs. It fails without
// warning where they are denied.
#pragma once

namespace mpsystem::mpi {

// Before MPI_Init. It sets variables, which ProcessState removes.
void avoid_what_is_denied();

}  // namespace mpsystem::mpi
