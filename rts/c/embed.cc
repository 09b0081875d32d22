#include "mpsystem/embed.h"

#include "rts/c/job.h"
#include "rts/c/mpsystem_embed.h"

int mpsystem_set_communicator(mpsystem_job* job, MPI_Comm communicator) {
  return mpsystem::c::guarded(job, [&] {
    mpsystem::c::unstarted(job);
    job->create = std::bind_front(mpsystem::create_embedded, communicator);
  });
}
