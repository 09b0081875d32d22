#pragma once

#include <string>

namespace mpsystem::mpi {

// The MPI that has been loaded. Several share MPICH's ABI, so it need not be the one that this code
// was built with.
struct Implementation {
  // It may be asked before MPI_Init.
  static Implementation loaded();

  std::string version;       // the first line of its description of itself
  int mpich_major = 0;       // of MPICH or one that derives from it; 0 for any other
  std::string mpich_device;  // of MPICH itself, such as "ch4:ucx"
  bool is_open_mpi = false;
  bool is_mvapich2 = false;
};

}  // namespace mpsystem::mpi
