#pragma once

#include "mpsystem/mpi/bootstrap.h"
#include "mpsystem/os/memory.h"

namespace mpsystem::hybrid {

// An MPI job whose PEs use shared memory within each host.
class HybridBootstrap final : public mpi::MpiBootstrap {
 public:
  using MpiBootstrap::MpiBootstrap;

 private:
  Shortcut find_shortcut(const mpi::Communicator& all, Context& context,
                         const JobInfo& info) override;

  // Mapped for as long as the Bootstrap lives, since wake may notify its event count even after
  // quit.
  os::Mapping memory_;
};

}  // namespace mpsystem::hybrid
