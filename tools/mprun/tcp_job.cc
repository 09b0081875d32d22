#include "tools/mprun/tcp_job.h"

#include <algorithm>
#include "mpsystem/base/pe_number.h"

namespace mpsystem::mprun {
namespace {

constexpr std::size_t max_addresses = 32;  // so that they fit in a packet
// A link breaks when a PE dies or a host is lost, and those are the causes to name.
constexpr Duration time_for_a_better_cause = 2s;

}  // namespace

TcpJob::TcpJob(EventLoop& loop, const Plan& plan, Agents& agents,
               std::function<void(const std::string&)> on_broken_link)
    : plan_(plan),
      agents_(agents),
      break_timer_(loop, [this, report = std::move(on_broken_link)] { report(first_break_); }) {
  if (!plan.is_tcp()) {
    hosts_.resize(plan.pe_count);
    named_.resize(1);
    return;
  }
  for (const Host& host : plan.hosts) {
    hosts_.insert(hosts_.end(), host.slots, static_cast<std::uint32_t>(named_.size()));
    Words& named = named_.emplace_back();
    if (plan.on_this_host) {
      named = {is_loopback(host.name) ? host.name : "127.0.0.1"};
    } else if (plan.hosts.size() > 1) {
      std::ranges::remove_copy_if(addresses_of(host.name), std::back_inserter(named), is_loopback);
    }
  }
}

launcher::Seat TcpJob::seat_of(const Hello& hello) const {
  const std::uint32_t host = host_of(hello.rank);
  launcher::Seat seat{.rank = hello.rank,
                      .size = static_cast<int>(plan_.pe_count),
                      .main_rank = plan_.main_rank,
                      .host = host,
                      .host_timeout = plan_.options.host_timeout,
                      .plaintext = plan_.options.plaintext,
                      .is_private = plan_.on_this_host || plan_.hosts.size() == 1,
                      .addresses = named_[host]};
  for (const std::string& address : seat.is_private ? Words{} : hello.addresses) {
    if (std::ranges::count(seat.addresses, address) == 0) seat.addresses.push_back(address);
  }
  if (seat.addresses.empty()) seat.addresses = {"127.0.0.1"};
  seat.addresses.resize(std::min(seat.addresses.size(), max_addresses));

  const auto [first, last] = std::ranges::equal_range(hosts_, host);
  seat.slots = static_cast<std::uint32_t>(last - first);
  for (auto other = first; other != last; ++other) {
    if (plan_.pe_of_rank(static_cast<int>(other - hosts_.begin())) < plan_.pe_of_rank(hello.rank))
      ++seat.slot;
  }
  return seat;
}

void TcpJob::pass_value(Pe writer, std::size_t job, int reader, const std::string& piece) {
  const auto size = static_cast<int>(plan_.pe_count);
  if (reader < 0 || reader >= size) return;
  agents_.send(plan_.pe_of_rank(reader),
               Message(Kind::value, job, agents_.hello_of(writer).rank, piece));
}

void TcpJob::note_broken_link(Pe pe, Pe peer, const std::string& cause) {
  if (!first_break_.empty()) return;
  first_break_ = agents_.name_of(pe) +
                 (is_pe(peer, plan_.pe_count) ? " has no link to " + agents_.name_of(peer)
                                              : " cannot take a link") +
                 ": " + cause;
  break_timer_.start(time_for_a_better_cause);
}

}  // namespace mpsystem::mprun
