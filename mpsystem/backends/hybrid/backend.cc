#include "mpsystem/backends/hybrid/backend.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "mpsystem/backends/hybrid/file_server.h"
#include "mpsystem/base/diagnostic.h"
#include "mpsystem/transports/shm/transport.h"

namespace mpsystem::hybrid {
namespace {

// Under `ulimit -v`, a job can do without shared memory, but not without its threads' stacks.
os::Mapping map_leaving_room(const os::FileDescriptor& file, std::size_t size) {
  const os::Mapping room = os::Mapping::anonymous(std::size_t{64} << 20);
  return os::Mapping::shared(file, size);
}

}  // namespace

mpi::MpiBackend::SharedMemory HybridBackend::share_memory(const mpi::Communicator& all, Port& port,
                                                          Pacing& pacing, const JobInfo& info) {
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

  std::optional<FileServer> server;
  if (host.own_slot == 0) {
    attempt([&] {
      if (host.pes.size() > shm::max_slots) throw std::runtime_error("too many PEs on one host");
      os::FileDescriptor file = os::make_memory_file();
      os::resize(file, segment.size());
      memory_ = map_leaving_room(file, segment.size());
      if (host.pes.size() > 1) server.emplace(std::move(file));
    });
  }
  // In both collectives: a PE that waits for the file does not help MPI to finish the first.
  const auto serve = [&] {
    if (server) server->serve();
  };
  const FileServer::Address leaders = all.all_gather(
      server ? server->address() : FileServer::Address{}, serve)[host.pes.front() - 1];
  if (host.own_slot != 0 && leaders.name.front() != '\0') {
    attempt([&] { memory_ = map_leaving_room(FileServer::fetch(leaders), segment.size()); });
  }
  const std::vector<char> failed = all.all_gather(static_cast<char>(!failure.empty()), serve);

  if (std::ranges::find(failed, 1) - failed.begin() == all.rank()) {
    (Diagnostic(info.this_pe) << "no shared memory (" << failure
                              << "); hosts without it use MPI alone")
        .print();
  }
  if (std::ranges::any_of(host.pes, [&](Pe pe) { return failed[pe - 1] != 0; })) {
    memory_ = {};
    return {};
  }
  segment.place_at(memory_.data());
  return {host.pes.size() > 1
              ? shm::make_transport(segment, port, pacing, info, settings().direct_size)
              : nullptr,
          &segment.control_block(host.own_slot).event_count,
          std::bind_front(&shm::Segment::at_most_awake, segment)};
}

}  // namespace mpsystem::hybrid
