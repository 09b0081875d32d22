#include "mpsystem/backends/host_memory.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "mpsystem/backends/file_server.h"
#include "mpsystem/base/diagnostic.h"
#include "mpsystem/transports/shm/transport.h"

namespace mpsystem {
namespace {

// Under `ulimit -v`, a job can do without shared memory, but not without its threads' stacks.
os::Mapping map_leaving_room(const os::FileDescriptor& file, std::size_t size) {
  const os::Mapping room = os::Mapping::anonymous(std::size_t{64} << 20);
  return os::Mapping::shared(file, size);
}

}  // namespace

SharedMemory HostMemory::share(const AllGather& all_gather, const Settings& settings, Port& port,
                               Pacing& pacing, const JobInfo& info, const char* network) {
  const shm::Neighbours host(info);
  shm::Segment segment(host.pes.size(), settings.ring_size);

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
  std::function<void()> serve;
  if (server) serve = [&] { server->serve(); };
  const FileServer::Address own = server ? server->address() : FileServer::Address{};
  std::vector<FileServer::Address> addresses(info.pe_count);
  all_gather(std::as_bytes(std::span(&own, 1)), addresses.data(), serve);
  const FileServer::Address& leaders = addresses[host.pes.front() - 1];
  if (host.own_slot != 0 && leaders.name.front() != '\0') {
    attempt([&] { memory_ = map_leaving_room(FileServer::fetch(leaders), segment.size()); });
  }
  const char has_failed = failure.empty() ? 0 : 1;
  std::vector<char> failed(info.pe_count);
  all_gather(std::as_bytes(std::span(&has_failed, 1)), failed.data(), serve);

  if (std::ranges::find(failed, 1) - failed.begin() + 1 == info.this_pe) {
    (Diagnostic(info.this_pe) << "no shared memory (" << failure << "); hosts without it use "
                              << network << " alone")
        .print();
  }
  if (std::ranges::any_of(host.pes, [&](Pe pe) { return failed[pe - 1] != 0; })) {
    memory_ = {};
    return {};
  }
  segment.place_at(memory_.data());
  return {host.pes.size() > 1
              ? shm::make_transport(segment, port, pacing, info, settings.direct_size)
              : nullptr,
          &segment.control_block(host.own_slot).event_count,
          std::bind_front(&shm::Segment::at_most_awake, segment)};
}

}  // namespace mpsystem
