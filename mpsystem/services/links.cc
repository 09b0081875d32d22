#include "mpsystem/services/links.h"

#include <algorithm>

#include "mpsystem/base/block.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {
namespace {

using LinkClock = std::chrono::steady_clock;
using LinkSeconds = std::chrono::duration<double>;

// The far end tells messages apart by size: it echoes a ping, swallows a piece of the stream, and
// stops at an empty message.
constexpr std::size_t ping_size = 8;
constexpr std::size_t fewest_pings = 5;
constexpr std::size_t most_pings = 100'000;

// This PE's end of a link that is being measured.
class LinkEnd {
 public:
  LinkEnd(detail::Exchange& exchange, Pe peer) : exchange_(exchange), peer_(peer) {
    exchange.watch(peer);
  }

  void send(Bytes payload) { exchange_.send(WhenFull::wait, peer_, opcodes::link_test, payload); }

  // Returns the message's size. It copies the message as recv would.
  std::size_t receive(Buffer into) {
    for (detail::Mailbox& mailbox = exchange_.mailboxes().link_test(peer_);; exchange_.wait()) {
      if (const detail::Arrival message = exchange_.take(mailbox)) {
        const Bytes payload = message.payload;
        copy_bytes(into.data(), payload.first(std::min(payload.size(), into.size())));
        return payload.size();
      }
      exchange_.require_members(job_, "measure_links");
      exchange_.departures().require_pe(peer_, "measure_links");
    }
  }

 private:
  detail::Exchange& exchange_;
  Pe peer_;
  const GroupRecord& job_ =
      *exchange_.with_roll_call([](RollCall& roll) { return &roll.log().group(whole_job); });
};

void answer_link(LinkEnd end, Buffer buffer) {
  while (const std::size_t size = end.receive(buffer)) {
    if (size == ping_size) end.send(buffer.first(size));
  }
}

void ping(LinkEnd& end, Buffer buffer) {
  end.send(buffer.first(ping_size));
  end.receive(buffer);
}

double time_pings(LinkEnd& end, Buffer buffer, Duration budget) {
  ping(end, buffer);  // wakes the far end, and makes any connection
  std::vector<Duration> trips;
  const auto begun = LinkClock::now();
  for (auto last = begun;
       trips.size() < fewest_pings || (last - begun < budget && trips.size() < most_pings);) {
    ping(end, buffer);
    const auto now = LinkClock::now();
    trips.push_back(now - last);
    last = now;
  }
  const auto median = trips.begin() + (std::ssize(trips) / 2);
  std::ranges::nth_element(trips, median);
  return LinkSeconds(*median).count() / 2;
}

double time_stream(LinkEnd& end, Buffer buffer, Duration budget) {
  const auto begun = LinkClock::now();
  std::size_t bytes = 0;
  while (bytes == 0 || LinkClock::now() - begun < budget) {
    end.send(buffer);
    bytes += buffer.size();
  }
  ping(end, buffer);  // its echo says that all has arrived
  return static_cast<double>(bytes) / LinkSeconds(LinkClock::now() - begun).count();
}

Path path_between(const JobInfo& job, Pe from, Pe to) {
  if (job.hosts[from - 1] != job.hosts[to - 1]) return Path::between_hosts;
  return job.shared_memory ? Path::shared_memory : Path::within_host;
}

// Every PE takes part. Returns the links of `from`, on `from`.
std::vector<Link> measure_links_of(Dispatcher& job, Pe from, Buffer buffer, Duration budget) {
  detail::Exchange& exchange = detail::Exchange::of(job);
  std::vector<Link> links;
  if (job.this_pe() != from) answer_link({exchange, from}, buffer);
  for (Pe to = 1; job.this_pe() == from && to <= job.pe_count(); ++to) {
    if (to == from) continue;
    LinkEnd end(exchange, to);
    Link link{.from = from, .to = to, .path = path_between(job.info(), from, to)};
    link.latency_seconds = time_pings(end, buffer, budget / 4);
    time_stream(end, buffer, budget / 4);  // touches every buffer on the way
    link.bytes_per_second = time_stream(end, buffer, budget / 2);
    end.send(Bytes());
    links.push_back(link);
  }

  return links;
}

}  // namespace

std::vector<Link> measure_links(Dispatcher& job, Duration time_per_link) {
  std::vector<std::byte> buffer(detail::piece_size);
  std::vector<Link> all;
  detail::begin_collective(job, detail::Operands(detail::CollectiveKind::measure_links)).wait();
  for (Pe from = 1; from <= job.pe_count(); ++from) {
    std::vector<Link> links = measure_links_of(job, from, buffer, time_per_link);
    links.resize(job.pe_count() - 1);
    broadcast(job, links, from);
    all.insert(all.end(), links.begin(), links.end());
  }
  return all;
}

}  // namespace mpsystem
