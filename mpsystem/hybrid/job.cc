#include "mpsystem/hybrid/job.h"

#include <stdexcept>
#include <string>

#include "mpsystem/core/report.h"
#include "mpsystem/shm/transport.h"

namespace mpsystem::hybrid {

mpi::MpiJob::Shortcut HybridJob::find_shortcut(const mpi::Communicator& all, Context& context,
                                               const JobInfo& info) {
  const shm::Neighbours host(info);
  shm::Segment segment(host.pes.size(), settings().ring_size);

  // A PE that fails still takes part in the collectives.
  std::string failure;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
  };

  shm::Memory::Handle own;
  if (host.own_slot == 0) {
    attempt([&] {
      if (host.pes.size() > shm::max_slots) throw std::runtime_error("too many PEs on one host");
      memory_ = shm::Memory::create(segment.size());
      own = memory_.handle();
    });
  }
  const shm::Memory::Handle leaders = all.all_gather(own)[host.pes.front() - 1];
  if (host.own_slot != 0 && leaders.process != 0) {
    attempt([&] { memory_ = shm::Memory::open(leaders, segment.size()); });
  }
  const mpi::Communicator::Complaint complaint = all.first_complaint(failure);
  memory_.close_handle();

  if (!complaint.text.empty()) {
    if (complaint.rank == all.rank()) {
      (Line(info.this_pe) << "no shared memory (" << failure << "); the job runs on MPI alone")
          .print();
    }
    memory_ = {};
    return {};
  }
  segment.place_at(memory_.data());
  return {host.pes.size() > 1 ? shm::make_transport(segment, context, info, settings().direct_size)
                              : nullptr,
          &segment.mailbox(host.own_slot).bell,
          std::bind_front(&shm::Segment::at_most_awake, segment)};
}

}  // namespace mpsystem::hybrid
