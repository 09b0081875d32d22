#include "mpsystem/observe/log.h"

#include <algorithm>
#include <limits>
#include <map>
#include <new>
#include <sstream>

#include "mpsystem/base/assert.h"
#include "mpsystem/base/pe_number.h"
#include "mpsystem/launcher/launcher.h"
#include "mpsystem/observe/span_ring.h"

namespace mpsystem::observe {
namespace {

// Raise it when the layout changes.
constexpr std::uint64_t format = 2;

os::Mapping map_for_agent(std::size_t size, os::FileDescriptor& file) try {
  file = os::make_memory_file();
  os::resize(file, size);
  return os::Mapping::shared(file, size);
} catch (const std::system_error&) {
  file = {};
  return os::Mapping::anonymous(size);
}

// Takes it off the books first, so that it cannot count twice.
Span finish(Span& in_progress, Time end) {
  Span span = in_progress;
  publish(in_progress.begin, 0);
  span.end = end;
  return span;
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
                     .totals = {.cell_count = trace_memory / sizeof(Span),
                                .wall_clock_lead = read_time_of_day() - read_clock()}};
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
  return {memory_.data() + spans_offset(header()), used_bytes(header().totals)};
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
  for (const NameTotal& total : std::span(header().name_totals).first(header().totals.name_count)) {
    append_record(blob, total);
  }
  for (const PeerTraffic& entry : entries) append_record(blob, entry);
  return blob;
}

// NOLINTBEGIN(readability-make-member-function-const): they change the mapping
PeerTraffic& Log::add_traffic(Pe peer, Opcode opcode) {
  MPSYSTEM_ASSERT(is_pe(peer, header().pe_count) && opcode < opcode_count);
  PeerTraffic& entry = *new (std::to_address(traffic().end())) PeerTraffic;
  entry.peer = peer;
  entry.opcode = opcode;
  publish(header().traffic_count, header().traffic_count + 1);
  return entry;
}

void Log::add_span(const Span& span, std::string_view name) {
  write_span(memory_.data() + spans_offset(header()), header().totals, span, name);
}

Time Log::now(Time clock) {
  publish(header().latest, std::max(clock, header().latest + 2 * span_margin));
  return header().latest;
}

void Log::begin_wait(Blocked call, Time time) {
  header().wait.call = call;
  publish(header().wait.begin, time);
}

void Log::end_wait(Time time) {
  const Span wait = finish(header().wait, time);
  if (wait.begin == 0) return;
  header().totals.waited += wait.end - wait.begin;
  if (header().totals.judge == work::Judge::waits) add_span(wait);
}

void Log::begin_work(Time time) { publish(header().work.begin, time); }

void Log::end_work(Time time) {
  const Span work = finish(header().work, time);
  if (work.begin == 0) return;
  header().totals.worked += work.end - work.begin;
  add_span(work);
}

void Log::begin_named(std::size_t slot, const work::OpenSpan& span) {
  if (slot >= header().open_spans.size()) return;
  now(span.begin.count());  // so that the run ends after it
  header().open_spans[slot].name = span.name;
  publish(header().open_spans[slot].begin, span.begin);
}

void Log::end_named(std::size_t slot, const work::OpenSpan& span, Time time, bool finished) {
  const Span named{.kind = finished ? Span::Kind::named : Span::Kind::unfinished,
                   .begin = span.begin.count(),
                   .end = time};
  if (slot < header().open_spans.size()) publish(header().open_spans[slot].begin, {});
  NameTotal& total = total_for(span.name);
  ++total.count;
  // Spans overlap, so a week's may add up to more than the 292 years that fit.
  total.time += std::min(named.end - named.begin, std::numeric_limits<Time>::max() - total.time);
  add_span(named, span.name.text());
}

NameTotal& Log::total_for(const work::Name& name) {
  auto& totals = header().name_totals;
  std::uint64_t& count = header().totals.name_count;
  for (NameTotal& total : std::span(totals).first(count)) {
    if (total.name.text() == name.text()) return total;
  }
  if (count < totals.size()) {
    totals[count].name = name;
    publish(count, count + 1);
  }
  return totals[count - 1];
}

void Log::end_run(Time clock) {
  for (std::size_t slot = 0; const work::OpenSpan& span : header().open_spans) {
    if (span.begin != Duration::zero()) end_named(slot, span, now(clock), false);
    ++slot;
  }
  end_wait(now(clock));
  end_work(now(clock));
  publish(header().totals.began_quit, now(clock));
}

void Log::close(Time time) {
  std::map<std::pair<Pe, Opcode>, PeerTraffic*> routes;
  for (PeerTraffic& entry : traffic()) routes[{entry.peer, entry.opcode}] = &entry;
  Totals& totals = header().totals;
  std::uint64_t kept = 0;
  for_each_span(spans(), totals, [&](const Span& span, std::string_view /*name*/) {
    ++kept;
    const auto route = span.is_message() ? routes.find({span.peer, span.opcode}) : routes.end();
    if (route == routes.end()) return;
    PeerTraffic::Direction& direction = route->second->direction(span.kind);
    const std::uint64_t ordinal =
        direction.messages - static_cast<std::uint32_t>(direction.messages - span.ordinal);
    if (direction.traced_end == 0) direction.traced_begin = ordinal;
    publish(direction.traced_end, ordinal + 1);
  });
  if (has_wrapped(totals)) totals.dropped_spans = totals.spans_begun - kept;
  publish(totals.ended, time);
}

void Log::cut_short(Time time_of_day) {
  Totals& totals = header().totals;
  if (totals.ended != 0) return;
  totals.cut_short = 1;
  const Time clock = time_of_day - totals.wall_clock_lead;
  if (totals.began == 0) totals.began = now(clock);
  const bool was_quitting = totals.began_quit != 0;
  if (!was_quitting) end_run(clock);
  close(was_quitting ? now(clock) : totals.began_quit);
}
// NOLINTEND(readability-make-member-function-const)

}  // namespace mpsystem::observe
