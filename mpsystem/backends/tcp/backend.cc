#include "mpsystem/backends/tcp/backend.h"

#include <poll.h>

#include <algorithm>

#include "mpsystem/backends/hosts.h"

namespace mpsystem::tcp {
namespace {

struct Placement {
  std::uint64_t host = 0;
  os::Cores cores;
};

}  // namespace

Membership TcpBackend::join(Port& port, Pacing& pacing) {
  exchange_.emplace();
  const launcher::Seat& seat = exchange_->seat();
  if (exchange_->is_launched()) launcher::report(launcher::joined);
  launcher::hide_from_children();
  // The process's first job has removed the variable.
  if (!settings_.has_main_rank) settings_.main_rank = seat.main_rank;

  Membership membership;
  membership.info = meet(seat.rank, seat.size, "The tcp backend needs mprun --backend tcp.");
  try {
    find_transports(membership, port, pacing);
  } catch (const std::exception& failure) {
    abort_start(membership.info.this_pe, failure);
  }
  return membership;
}

void TcpBackend::find_transports(Membership& membership, Port& port, Pacing& pacing) {
  JobInfo& info = membership.info;
  const std::vector<Placement> placements =
      all_gather_of(Placement{exchange_->seat().host, os::Cores::of_this_thread()});
  info.hosts = number_hosts(placements);

  SharedMemory shared = memory_.share(std::bind_front(&TcpBackend::all_gather_into, this),
                                      settings_, port, pacing, info, "TCP");
  info.shared_memory = shared.event_count != nullptr;
  HostLoad load = load_on_host_of(info.this_pe, placements);
  load.at_most_awake = std::move(shared.at_most_awake);
  const bool needs_network = info.pe_count > (info.shared_memory ? load.pes : 1);
  pacing = Pacing::on(info.shared_memory ? *shared.event_count : private_event_count_,
                      std::move(load), false);
  if (!shared.transport) pacing.eager_turns = 0;  // each would be a system call
  if (shared.transport) membership.transports.push_back(std::move(shared.transport));
  if (needs_network) membership.transports.push_back(join_network(info, port, pacing));
}

// Every PE calls it, or none.
std::unique_ptr<Transport> TcpBackend::join_network(const JobInfo& info, Port& port,
                                                    Pacing& pacing) {
  const auto peers = info.pe_count - static_cast<std::size_t>(std::ranges::count(
                                         info.hosts, info.hosts[info.this_pe - 1]));
  network_.emplace(*exchange_, info.this_pe, peers);
  Directory directory = make_directory(info, network_->port());
  network_->wake_for(exchange_->agent());  // for the tally
  return network_->make_transport(std::move(directory), port, pacing);
}

// Collective.
Directory TcpBackend::make_directory(const JobInfo& info, unsigned own_port) {
  const launcher::Seat& seat = exchange_->seat();
  Directory directory;
  const Value key = broadcast_from_main(bytes_of(info.this_pe == main_pe ? make_key() : Key{}));
  Bytes keys_bytes = key;
  directory.key = take<Key>(keys_bytes);

  // The first PE of each host gives its addresses.
  const auto first = std::ranges::find(info.hosts, info.hosts[info.this_pe - 1]);
  std::string card = text_in(bytes_of(own_port));
  if (first - info.hosts.begin() + 1 == info.this_pe) card += launcher::as_words(seat.addresses);
  for (const Value& each : all_gather(bytes_of(card))) {
    Bytes rest = each;
    const std::uint32_t host = info.hosts[directory.pes.size()];
    directory.pes.push_back({host, take<unsigned>(rest)});
    if (host == directory.addresses.size()) {
      directory.addresses.push_back(launcher::words_in(text_in(rest)));
    }
  }
  return directory;
}

void TcpBackend::pause(Duration /*waited*/, Duration limit) {
  pollfd source{exchange_->agent().get(), POLLIN, 0};
  const timespec timeout = as_timespec(limit);
  if (ppoll(&source, 1, limit == forever ? nullptr : &timeout, nullptr) < 0 && errno != EINTR) {
    os::throw_errno("ppoll");
  }
}

void TcpBackend::leave() {
  const bool launched = exchange_->is_launched();
  if (network_) network_->stop();
  exchange_.reset();
  if (launched) launcher::report(launcher::left);
}

}  // namespace mpsystem::tcp
