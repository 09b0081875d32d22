#pragma once

#include <map>
#include <vector>
#include "tools/mprun/agents.h"

namespace mpsystem::mprun {

// The local backend's memory files: one for each job that the PEs run in turn.
class JobMemories {
 public:
  JobMemories(Agents& agents, Pe pe_count) : agents_(agents), next_jobs_(pe_count) {}

  // A new life of a PE begins with the first job.
  void note_launch(Pe pe) { next_jobs_[pe - 1] = 0; }
  void send_next(Pe pe);

 private:
  struct Memory {
    os::FileDescriptor file;
    Pe takers = 0;
  };

  Agents& agents_;
  std::vector<std::size_t> next_jobs_;      // of each PE
  std::map<std::size_t, Memory> memories_;  // by job, until every PE has it
};

}  // namespace mpsystem::mprun
