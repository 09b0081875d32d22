/* For C programs that use MPI themselves. docs/embedding.md is the manual. */
#ifndef MPSYSTEM_EMBED_H
#define MPSYSTEM_EMBED_H

#include <mpi.h>

#include "mpsystem_c.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Before mpsystem_start: makes the job of the processes in `communicator`, which must stay valid
 * until that returns. Quitting then leaves MPI running. */
int mpsystem_set_communicator(mpsystem_job* job, MPI_Comm communicator);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
