#include "tools/mprun/job_memories.h"

#include "mpsystem/os/memory.h"

namespace mpsystem::mprun {

void JobMemories::send_next(Pe pe) {
  const std::size_t job = next_jobs_[pe - 1]++;
  Memory& memory = memories_[job];
  if (!memory.file) memory.file = os::make_memory_file();
  agents_.send(pe, Message(Kind::memory), memory.file.get());
  if (++memory.takers == next_jobs_.size()) memories_.erase(job);
}

}  // namespace mpsystem::mprun
