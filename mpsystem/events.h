// For runtimes with an event loop or several threads. docs/runtimes.md is the manual.
#pragma once

#include <memory>

#include "mpsystem/mpsystem.h"

namespace mpsystem {

// As MPSystem::flush, but gives up at the limit or on wake. Returns whether it has flushed.
[[nodiscard]] MPSYSTEM_API bool flush_for(MPSystem& job, Duration limit);

// A descriptor for poll or epoll, which the job owns. Once wait has timed out, it becomes readable
// as soon as wait would give another result. It may also do so for nothing, but rarely.
[[nodiscard]] MPSYSTEM_API int descriptor(MPSystem& job);

// Lets any number of threads call `job` at once, and returns it. It must not have been started.
[[nodiscard]] MPSYSTEM_API std::unique_ptr<MPSystem> concurrent(std::unique_ptr<MPSystem> job);

}  // namespace mpsystem
