#pragma once

#include "mpsystem/backends/mpi/backend.h"

namespace mpsystem::hybrid {

// An MPI job whose PEs use shared memory within each host.
class HybridBackend final : public mpi::MpiBackend {
 public:
  using MpiBackend::MpiBackend;

 private:
  SharedMemory share_memory(const mpi::Communicator& all, Port& port, Pacing& pacing,
                            const JobInfo& info) override {
    return memory_.share(std::bind_front(&mpi::Communicator::all_gather_into, &all), settings(),
                         port, pacing, info, "MPI");
  }

  HostMemory memory_;
};

}  // namespace mpsystem::hybrid
