#pragma once

#include "mpsystem/backends/host_memory.h"
#include "mpsystem/backends/star.h"
#include "mpsystem/backends/tcp/network.h"

namespace mpsystem::tcp {

// A job of processes that mprun has started on any hosts, without MPI. They use shared memory
// within a host and TCP between hosts.
class TcpBackend final : public StarBackend {
 public:
  explicit TcpBackend(Settings settings) : StarBackend(std::move(settings)) {}

  Membership join(Port& port, Pacing& pacing) override;
  void leave() override;

 private:
  void publish(int reader, Bytes value) override { exchange_->publish(reader, value); }
  std::optional<Value> look_up(int writer) override { return exchange_->look_up(writer); }
  void pause(Duration waited, Duration limit) override;

  void find_transports(Membership& membership, Port& port, Pacing& pacing);
  std::unique_ptr<Transport> join_network(const JobInfo& info, Port& port, Pacing& pacing);
  Directory make_directory(const JobInfo& info, unsigned own_port);

  std::optional<Exchange> exchange_;
  HostMemory memory_;
  EventCount private_event_count_;
  std::optional<Network> network_;
};

}  // namespace mpsystem::tcp
