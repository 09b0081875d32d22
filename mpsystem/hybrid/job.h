#pragma once

#include "mpsystem/mpi/job.h"
#include "mpsystem/os/memory.h"

namespace mpsystem::hybrid {

// An MPI job whose PEs use shared memory within each host.
class HybridJob final : public mpi::MpiJob {
 public:
  using MpiJob::MpiJob;

 private:
  Shortcut find_shortcut(const mpi::Communicator& all, Context& context,
                         const JobInfo& info) override;

  // Mapped for as long as the Job lives, since wake may ring its bell even after quit.
  os::Mapping memory_;
};

}  // namespace mpsystem::hybrid
