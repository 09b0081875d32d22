#pragma once

#include "mpsystem/backends/mpi/backend.h"
#include "mpsystem/os/memory.h"

namespace mpsystem::hybrid {

// An MPI job whose PEs use shared memory within each host.
class HybridBackend final : public mpi::MpiBackend {
 public:
  using MpiBackend::MpiBackend;

 private:
  SharedMemory share_memory(const mpi::Communicator& all, Port& port, Pacing& pacing,
                            const JobInfo& info) override;

  // Mapped for as long as the Backend lives, since wake may notify its event count even after
  // quit.
  os::Mapping memory_;
};

}  // namespace mpsystem::hybrid
