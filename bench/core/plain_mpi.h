// Starting and ending MPI for the two contenders that use it bare. MPI's default error handler
// aborts the job, so a return code needs a check only where a contender replaces it.
#pragma once

#include <mpi.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "bench/core/contender.h"

namespace bench {

inline Place start_mpi() {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return {static_cast<unsigned>(rank + 1), static_cast<unsigned>(size)};
}

inline void finish_mpi() {
  // MPICH 4 over TCP hangs in MPI_Finalize without this.
  if (std::getenv("UCX_TLS") != nullptr) {
    MPI_Barrier(MPI_COMM_WORLD);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  MPI_Finalize();
}

}  // namespace bench
