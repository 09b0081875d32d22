#include "mpsystem/events.h"

#include "mpsystem/engine/engine.h"

namespace mpsystem {

bool flush_for(MPSystem& job, Duration limit) {
  return Engine::of(&job, "flush_for").flush_within(limit, true);
}

int descriptor(MPSystem& job) { return Engine::of(&job, "descriptor").descriptor(); }

std::unique_ptr<MPSystem> concurrent(std::unique_ptr<MPSystem> job) {
  Engine::of(job.get(), "concurrent").make_concurrent();
  return job;
}

}  // namespace mpsystem
