#include "mpsystem/events.h"

#include "mpsystem/find_extended.h"

namespace mpsystem {

bool flush_for(MPSystem& job, Duration limit) {
  if (Extended* const ours = find_extended(job))
    return ours->flush_within(limit, true) == Flush::done;
  job.flush();
  return true;
}

int descriptor(MPSystem& job) {
  if (Extended* const ours = find_extended(job)) return ours->descriptor();
  throw Error(job.this_pe(),
              "no descriptor: put a Dispatcher round this wrapper, or ask the backend in it");
}

}  // namespace mpsystem
