#pragma once

#include <mpi.h>

#include "mpsystem/types.h"

namespace mpsystem::mpi {

[[noreturn]] void throw_failure(Pe pe, const char* call, int code);

inline void check(Pe pe, const char* call, int code) {
  if (code != MPI_SUCCESS) throw_failure(pe, call, code);
}

// For destructors, where a failure can only end the job.
void check_or_abort(Pe pe, const char* call, int code) noexcept;

}  // namespace mpsystem::mpi
