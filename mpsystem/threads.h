// The threads backend: a whole job inside one process, with no MPI and no launcher.
#pragma once

#include <memory>
#include <vector>

#include "mpsystem/mpsystem.h"

namespace mpsystem {

// Makes PEs 1 to `pe_count`, in order, not yet started. Give each a thread of its own.
MPSYSTEM_API std::vector<std::unique_ptr<MPSystem>> create_threads(Pe pe_count,
                                                                   const Options& options = {});

}  // namespace mpsystem
