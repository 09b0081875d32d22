#pragma once

#include <unistd.h>

#include <string>

#include "mpsystem/os/kernel_file.h"

namespace mpsystem::os {

// MPICH 5 removes its files from /dev/shm only in MPI_Finalize, so a killed job would leave them.
// This removes those that a process has mapped, given its id or "self". Call it once no other
// process needs to open them.
inline void unlink_mpich_files(const std::string& process) {
  std::istringstream maps = kernel_file("/proc/" + process + "/maps");
  for (std::string mapping; std::getline(maps, mapping);) {
    const std::size_t path = mapping.find("/dev/shm/mpich_");
    // It fails for all but the first PE of a host, and then there is nothing to do.
    if (path != std::string::npos) unlink(&mapping[path]);
  }
}

}  // namespace mpsystem::os
