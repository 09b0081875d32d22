#include "mpsystem/backends/tcp/network.h"

#include "mpsystem/os/open_files.h"
#include "mpsystem/os/tcp.h"
#include "mpsystem/transports/tcp/transport.h"

namespace mpsystem::tcp {

Network::Network(const Exchange& mprun, Pe self, std::size_t peers) : mprun_(mprun), self_(self) {
  // Every worker calls the main PE. Another PE may well need few of its links.
  if (const std::string shortage = os::reserve_files(peers, all_lanes.size());
      !shortage.empty() && self == main_pe) {
    throw std::runtime_error(shortage);
  }
  const launcher::Seat& seat = mprun.seat();
  listener_ = os::listen_by_tcp(seat.is_private ? seat.addresses.at(0) : "", {});
}

std::unique_ptr<Transport> Network::make_transport(Directory directory, Port& port,
                                                   Pacing& pacing) {
  directory.self = self_;
  directory.plaintext = mprun_.seat().plaintext;
  directory.host_timeout = mprun_.seat().host_timeout;
  sleep_.emplace(*pacing.event_count, epoll_.file());
  pacing.sleep = std::bind_front(&DualSleep::sleep, &*sleep_);
  pacing.network = epoll_.file().get();
  const Overseer overseer{
      [this](Pe peer, std::uint32_t incarnation, const os::FileDescriptor& socket) {
        mprun_.tell(launcher::verb::link, peer, launcher::numbered(incarnation, {}), socket.get());
      },
      [this](Pe peer, std::uint32_t incarnation, const std::string& cause) {
        mprun_.tell(launcher::verb::broken, peer, launcher::numbered(incarnation, cause));
      }};
  return tcp::make_transport(std::move(listener_), std::move(directory), overseer, epoll_, port,
                             pacing);
}

void Network::wake_for(const os::FileDescriptor& source) const {
  epoll_.add(source.get(), EPOLLIN | EPOLLET, foreign_id);
}

void Network::stop() noexcept {
  if (sleep_) sleep_->stop();
}

}  // namespace mpsystem::tcp
