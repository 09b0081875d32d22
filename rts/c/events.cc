#include "mpsystem/events.h"

#include "rts/c/job.h"

using namespace mpsystem::c;

int mpsystem_set_concurrent(mpsystem_job* job) {
  return guarded(job, [&] {
    unstarted(job);
    job->make_concurrent = mpsystem::concurrent;
  });
}

int mpsystem_fd(mpsystem_job* job) {
  return guarded(job, [&] { return descriptor(started(job)); });
}

int mpsystem_flush_for(mpsystem_job* job, int64_t nanoseconds) {
  return guarded(job, [&] { return flush_for(started(job), limit_of(nanoseconds)); });
}
