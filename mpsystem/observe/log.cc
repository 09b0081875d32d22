#include "mpsystem/observe/log.h"

#include <algorithm>
#include <atomic>
#include <new>
#include <sstream>

#include "mpsystem/base/assert.h"
#include "mpsystem/base/pe_number.h"
#include "mpsystem/launcher/launcher.h"

namespace mpsystem::observe {
namespace {

// Raise it when the layout changes.
constexpr std::uint64_t format = 1;

os::Mapping map_for_agent(std::size_t size, os::FileDescriptor& file) try {
  file = os::make_memory_file();
  os::resize(file, size);
  return os::Mapping::shared(file, size);
} catch (const std::system_error&) {
  file = {};
  return os::Mapping::anonymous(size);
}

// The process may be killed between any two instructions, so a record is written before its count.
void count_one_more(std::uint64_t& count) {
  std::atomic_signal_fence(std::memory_order_release);
  ++count;
}

}  // namespace

std::size_t Log::traffic_offset(const Header& header) {
  const std::size_t round_trips = header.pe == main_pe ? header.pe_count * clock_rounds : 0;
  return sizeof(Header) + header.names_size + round_trips * sizeof(RoundTrip);
}

std::size_t Log::spans_offset(const Header& header) {
  return traffic_offset(header) + std::size_t{header.pe_count} * opcode_count * sizeof(PeerTraffic);
}

// A page costs nothing until it is written.
Log::Log(const JobInfo& job, const std::vector<std::string>& names, std::size_t trace_memory,
         bool may_share) {
  std::string text = job.backend + '\0';
  for (const std::string& name : names) text.append(name.c_str()) += '\0';
  text.resize((text.size() / sizeof(Time) + 1) * sizeof(Time));
  const Header start{.format = format,
                     .pe = job.this_pe,
                     .pe_count = job.pe_count,
                     .host = job.hosts.empty() ? 0 : job.hosts[job.this_pe - 1],
                     .names_size = text.size(),
                     .totals = {.wall_clock_lead = read_time_of_day() - read_clock()},
                     .wait = {}};
  const std::size_t size = spans_offset(start) + trace_memory;
  os::FileDescriptor file;
  memory_ = may_share ? map_for_agent(size, file) : os::Mapping::anonymous(size);
  new (memory_.data()) Header(start);
  std::memcpy(memory_.data() + sizeof start, text.data(), text.size());
  if (file) launcher::connect(launcher::verb::log, {}, file.get());
}

std::optional<Log> Log::open(const os::FileDescriptor& file) {
  Log log(os::Mapping::shared(file, os::size_of(file)));
  if (log.header().format != format) return std::nullopt;
  return log;
}

Log Log::without_spans(Bytes head) {
  MPSYSTEM_ASSERT(head.size() >= sizeof(Header));
  Log log(os::Mapping::anonymous(head.size()));
  std::ranges::copy(head, log.memory_.data());
  MPSYSTEM_ASSERT(log.head().size() == head.size());
  return log;
}

std::vector<std::string> Log::names() const {
  std::istringstream text(
      {reinterpret_cast<const char*>(memory_.data()) + sizeof(Header), header().names_size});
  std::vector<std::string> found(1 + opcode_count);
  for (std::string& name : found) std::getline(text, name, '\0');
  return found;
}

std::span<RoundTrip> Log::round_trips(Pe worker) const {
  MPSYSTEM_ASSERT(header().pe == main_pe && is_pe(worker, header().pe_count));
  auto* const all =
      reinterpret_cast<RoundTrip*>(memory_.data() + sizeof(Header) + header().names_size);
  return {all + (worker - 1) * clock_rounds, clock_rounds};
}

std::span<PeerTraffic> Log::traffic() const {
  return {reinterpret_cast<PeerTraffic*>(memory_.data() + traffic_offset(header())),
          header().traffic_count};
}

Bytes Log::spans() const {
  return {memory_.data() + spans_offset(header()), header().span_count * sizeof(Span)};
}

Bytes Log::head() const {
  return {memory_.data(), traffic_offset(header()) + traffic().size_bytes()};
}

std::vector<std::byte> Log::summary() const {
  std::vector<PeerTraffic> entries(traffic().begin(), traffic().end());
  std::ranges::sort(entries, {},
                    [](const PeerTraffic& each) { return std::pair(each.peer, each.opcode); });
  std::vector<std::byte> blob;
  append_record(blob, header().totals);
  for (const PeerTraffic& entry : entries) append_record(blob, entry);
  return blob;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the mapping
PeerTraffic& Log::add_traffic(Pe peer, Opcode opcode) {
  MPSYSTEM_ASSERT(is_pe(peer, header().pe_count) && opcode < opcode_count);
  PeerTraffic& entry = *new (std::to_address(traffic().end())) PeerTraffic;
  entry.peer = peer;
  entry.opcode = opcode;
  count_one_more(header().traffic_count);
  return entry;
}

bool Log::add_span(const Span& span) {
  const std::size_t offset = spans_offset(header()) + spans().size();
  if (offset + sizeof span > memory_.size()) {
    if (memory_.size() > spans_offset(header())) ++header().totals.dropped_spans;
    return false;
  }
  std::memcpy(memory_.data() + offset, &span, sizeof span);
  count_one_more(header().span_count);
  return true;
}

void Log::cut_short(Time time_of_day) {
  Totals& totals = header().totals;
  if (totals.ended != 0) return;
  totals.cut_short = 1;
  Span last;
  Bytes tail = spans().last(std::min(spans().size(), sizeof last));
  take_record(tail, last);
  Span& wait = header().wait;
  // The time of day may have been set back.
  Time now = std::max({time_of_day - totals.wall_clock_lead, totals.began, totals.began_quit,
                       last.end, wait.begin});
  const auto tick = [&] { return now += 2 * span_margin; };

  if (wait.begin > last.end) {
    wait.end = tick();
    totals.waited += wait.end - wait.begin;
    add_span(wait);
  }
  if (totals.began == 0) totals.began = tick();
  totals.ended = tick();
  if (totals.began_quit == 0) totals.began_quit = totals.ended;
}

}  // namespace mpsystem::observe
