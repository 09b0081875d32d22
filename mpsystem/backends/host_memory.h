#pragma once

#include <functional>
#include <memory>

#include "mpsystem/base/settings.h"
#include "mpsystem/os/memory.h"
#include "mpsystem/transport.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem {

struct SharedMemory {
  std::unique_ptr<Transport> transport;  // reaches the other PEs of this host, if there are any
  EventCount* event_count = nullptr;     // which they notify; null if the host has none
  std::function<bool(std::size_t)> at_most_awake{};  // for HostLoad
};

// The memory that the PEs of each host share, in a job that may have several hosts. It must live as
// long as the Backend, since wake may notify its event count even after quit.
class HostMemory {
 public:
  // Fills `all` with every PE's bytes, in order, and calls `meanwhile` now and then as it waits.
  using AllGather =
      std::function<void(Bytes own, void* all, const std::function<void()>& meanwhile)>;

  // Collective. It is for all the PEs of a host, or for none, and those then use `network`.
  SharedMemory share(const AllGather& all_gather, const Settings& settings, Port& port,
                     Pacing& pacing, const JobInfo& info, const char* network);

 private:
  os::Mapping memory_;
};

}  // namespace mpsystem
