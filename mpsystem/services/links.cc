#include "mpsystem/services/links.h"

#include <algorithm>

#include "mpsystem/base/block.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/detail/collective.h"

namespace mpsystem {
namespace {

using detail::Collective;
using LinkClock = std::chrono::steady_clock;
using LinkSeconds = std::chrono::duration<double>;

// The far end tells messages apart by size: it echoes a ping, swallows a piece of the stream, and
// stops at an empty message.
constexpr std::size_t ping_size = 8;
constexpr std::size_t fewest_pings = 5;
constexpr std::size_t most_pings = 100'000;

void answer_link(Collective& collective, Pe from, Buffer buffer) {
  for (;;) {
    const detail::Arrival message = collective.borrow(from);
    const Bytes payload = message.payload;
    if (payload.empty()) return;
    copy_bytes(buffer.data(),
               payload.first(std::min(payload.size(), buffer.size())));  // as recv would
    if (payload.size() == ping_size) collective.send(from, payload);
  }
}

void ping(Collective& collective, Pe to, Buffer buffer) {
  collective.send(to, buffer.first(ping_size));
  collective.receive(to, buffer.first(ping_size));
}

double time_pings(Collective& collective, Pe to, Buffer buffer, Duration budget) {
  ping(collective, to, buffer);  // wakes the far end, and makes any connection
  std::vector<Duration> trips;
  const auto begun = LinkClock::now();
  for (auto last = begun;
       trips.size() < fewest_pings || (last - begun < budget && trips.size() < most_pings);) {
    ping(collective, to, buffer);
    const auto now = LinkClock::now();
    trips.push_back(now - last);
    last = now;
  }
  const auto median = trips.begin() + (std::ssize(trips) / 2);
  std::ranges::nth_element(trips, median);
  return LinkSeconds(*median).count() / 2;
}

double time_stream(Collective& collective, Pe to, Buffer buffer, Duration budget) {
  const auto begun = LinkClock::now();
  std::size_t bytes = 0;
  while (bytes == 0 || LinkClock::now() - begun < budget) {
    collective.send(to, buffer);
    bytes += buffer.size();
  }
  ping(collective, to, buffer);  // its echo says that all has arrived
  return static_cast<double>(bytes) / LinkSeconds(LinkClock::now() - begun).count();
}

Path path_between(const JobInfo& job, Pe from, Pe to) {
  if (job.hosts[from - 1] != job.hosts[to - 1]) return Path::between_hosts;
  return job.shared_memory ? Path::shared_memory : Path::within_host;
}

// A collective. Returns the links of `from`, on `from`.
std::vector<Link> measure_links_of(Dispatcher& job, Pe from, Buffer buffer, Duration budget) {
  Collective collective(detail::Exchange::of(job), opcodes::measure_links);
  std::vector<Link> links;
  if (job.this_pe() != from) answer_link(collective, from, buffer);
  for (Pe to = 1; job.this_pe() == from && to <= job.pe_count(); ++to) {
    if (to == from) continue;
    Link link{.from = from, .to = to, .path = path_between(job.info(), from, to)};
    link.latency_seconds = time_pings(collective, to, buffer, budget / 4);
    time_stream(collective, to, buffer, budget / 4);  // touches every buffer on the way
    link.bytes_per_second = time_stream(collective, to, buffer, budget / 2);
    collective.send(to, Bytes());
    links.push_back(link);
  }
  collective.finish();
  return links;
}

}  // namespace

std::vector<Link> measure_links(Dispatcher& job, Duration time_per_link) {
  std::vector<std::byte> buffer(detail::piece_size);
  std::vector<Link> all;
  for (Pe from = 1; from <= job.pe_count(); ++from) {
    std::vector<Link> links = measure_links_of(job, from, buffer, time_per_link);
    links.resize(job.pe_count() - 1);
    broadcast(job, links, from);
    all.insert(all.end(), links.begin(), links.end());
  }
  return all;
}

}  // namespace mpsystem
