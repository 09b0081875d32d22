#include "mpsystem/observe/timeline.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>

#include "mpsystem/observe/span_ring.h"

namespace mpsystem::observe {
namespace {

constexpr std::size_t message_track = 1;
constexpr std::size_t first_lane_track = 2;

std::string_view waiting_args(Blocked call) {
  switch (call) {
    case Blocked::send:
      return R"("in":"send")";
    case Blocked::recv:
      return R"("in":"recv")";
    case Blocked::flush:
      return R"("in":"flush")";
    default:
      return R"("in":"wait")";
  }
}

// Spans are written as they end, so none that ended after this time was dropped. Nor does a message
// lie before it.
Time complete_since(Bytes spans, const Totals& totals) {
  Time since = totals.began_quit;
  for_each_span(spans, totals, [&](const Span& span, std::string_view /*name*/) {
    since = std::min(since, span.is_message() ? span.begin : span.end);
  });
  return std::max(totals.began + span_margin, since - span_margin);
}

// Spans on one track must nest, so those that overlap get different lanes.
class Lanes {
 public:
  // The lowest that is free. Ask in order of `begin`.
  std::size_t take(Time begin, Time end) {
    for (; !taken_.empty() && taken_.top().first + span_margin <= begin; taken_.pop()) {
      free_.push(taken_.top().second);
    }
    if (free_.empty()) free_.push(taken_.size());
    const std::size_t lane = free_.top();
    free_.pop();
    taken_.emplace(end, lane);
    return lane;
  }

  [[nodiscard]] std::size_t count() const { return taken_.size() + free_.size(); }

 private:
  template <typename T>
  using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

  LeastFirst<std::pair<Time, std::size_t>> taken_;  // until that time
  LeastFirst<std::size_t> free_;
};

}  // namespace

Timeline::Timeline(TraceFile& file, const std::vector<Summary>& summaries,
                   std::vector<ClockOffset> offsets, const std::vector<std::string>& names)
    : file_(file), summaries_(summaries), offsets_(std::move(offsets)) {
  Time earliest = std::numeric_limits<Time>::max();
  for (Pe pe = 1; pe <= summaries.size(); ++pe) {
    const Time began = summaries[pe - 1].totals.began;
    if (began != 0) earliest = std::min(earliest, aligned(pe, began));
  }
  origin_ = earliest;
  for (const std::string& name : names) {
    send_names_.emplace_back("send " + name);
    recv_names_.emplace_back("recv " + name);
  }
  number_arrows();
}

void Timeline::number_arrows() {
  std::map<ArrowKey, PeerTraffic::Direction> sends;
  for (Pe pe = 1; pe <= summaries_.size(); ++pe) {
    for (const PeerTraffic& traffic : summaries_[pe - 1].traffic) {
      sends[{pe, traffic.peer, traffic.opcode}] = traffic.sent;
    }
  }
  std::uint64_t id = 1;
  for (Pe pe = 1; pe <= summaries_.size(); ++pe) {
    for (const PeerTraffic& traffic : summaries_[pe - 1].traffic) {
      const ArrowKey route = {traffic.peer, pe, traffic.opcode};
      // A peer numbers the messages of all a PE's lives as one series.
      if (summaries_[pe - 1].totals.incarnation + summaries_[traffic.peer - 1].totals.incarnation >
          0) {
        continue;
      }
      const PeerTraffic::Direction& sent = sends[route];
      const PeerTraffic::Direction& received = traffic.received;
      const std::uint64_t begin = std::max(sent.traced_begin, received.traced_begin);
      const std::uint64_t end = std::max(begin, std::min(sent.traced_end, received.traced_end));
      arrows_[route] = {sent.traced_begin, received.traced_begin, begin, end, id};
      id += end - begin;
    }
  }
}

void Timeline::draw_pe(Pe pe, std::uint32_t host, Bytes spans) {
  if (summaries_[pe - 1].totals.began == 0) return;
  const Quoted name("PE " + std::to_string(pe) + " on host " + std::to_string(host));
  file_.name_pe(pe, name);
  file_.name_track(track_of(pe, 0), name);
  draw_states(pe, spans);
  draw_messages(pe, spans);
  draw_named_spans(pe, spans);
}

void Timeline::draw(Track track, const Quoted& name, Time begin, Time end, std::string_view args) {
  if (begin < end) file_.span(track, name, aligned(track.pe, begin), aligned(track.pe, end), args);
}

// The log holds either the waits or the work. The other is whatever lies between.
void Timeline::draw_states(Pe pe, Bytes spans) {
  const Totals& totals = summaries_[pe - 1].totals;
  const Track track = track_of(pe, 0);
  const bool by_waits = totals.judge == work::Judge::waits;
  const Quoted logged(by_waits ? "waiting" : "working");
  const Quoted between(by_waits ? "working" : "idle");

  Time since = totals.began;
  if (totals.dropped_spans != 0) {
    since = complete_since(spans, totals);
    draw(track, Quoted("events dropped: trace memory full"), totals.began, since - span_margin,
         R"("dropped_events":)" + std::to_string(totals.dropped_spans));
  }
  for_each_span(spans, totals, [&](const Span& span, std::string_view /*name*/) {
    if (span.kind != (by_waits ? Span::Kind::wait : Span::Kind::work)) return;
    draw(track, between, since, span.begin - span_margin);
    draw(track, logged, std::max(since, span.begin), span.end,
         by_waits ? waiting_args(span.call) : "");
    since = span.end + span_margin;
  });
  draw(track, between, since, totals.began_quit - span_margin);
  draw(track, Quoted("quitting"), totals.began_quit, totals.ended);
}

void Timeline::draw_messages(Pe pe, Bytes spans) {
  const Totals& totals = summaries_[pe - 1].totals;
  const bool within_work = totals.judge == work::Judge::waits && totals.shared_waits == 0;
  const Track track = track_of(pe, within_work ? 0 : message_track);
  if (!within_work) file_.name_track(track, Quoted("messages"));
  for_each_span(spans, totals, [&](const Span& span, std::string_view /*name*/) {
    if (span.is_message()) draw_message(track, span);
  });
}

void Timeline::draw_message(Track track, const Span& span) {
  const Pe pe = track.pe;
  const bool is_send = span.kind == Span::Kind::send;
  args_ = is_send ? R"("to":)" : R"("from":)";
  args_.append(std::to_string(span.peer)).append(R"(,"bytes":)").append(std::to_string(span.size));
  draw(track, (is_send ? send_names_ : recv_names_)[span.opcode], span.begin, span.end, args_);

  Arrows& arrows = arrows_[{is_send ? pe : span.peer, is_send ? span.peer : pe, span.opcode}];
  const std::uint64_t ordinal = is_send ? arrows.next_send++ : arrows.next_recv++;
  if (ordinal < arrows.begin || ordinal >= arrows.end) return;
  const std::uint64_t id = arrows.first_id + ordinal - arrows.begin;
  // From early in the send to late in the receive, which leaves most room for clock error.
  if (is_send) {
    file_.arrow_tail(track, id, aligned(pe, span.begin + span_margin));
  } else {
    file_.arrow_head(track, id, aligned(pe, span.end - span_margin));
  }
}

void Timeline::draw_named_spans(Pe pe, Bytes spans) {
  std::vector<std::pair<Span, Quoted>> named;
  for_each_span(spans, summaries_[pe - 1].totals, [&](const Span& span, std::string_view name) {
    if (span.is_named()) named.emplace_back(span, name);
  });
  std::ranges::sort(named, {},
                    [](const auto& each) { return std::pair(each.first.begin, -each.first.end); });
  Lanes lanes;
  for (const auto& [span, name] : named) {
    draw(track_of(pe, first_lane_track + lanes.take(span.begin, span.end)), name, span.begin,
         span.end, span.kind == Span::Kind::unfinished ? R"("unfinished":true)" : "");
  }
  for (std::size_t lane = 0; lane < lanes.count(); ++lane) {
    file_.name_track(track_of(pe, first_lane_track + lane), Quoted("spans"));
  }
}

std::uint64_t Timeline::dropped_spans() const {
  std::uint64_t dropped = 0;
  for (const Summary& summary : summaries_) dropped += summary.totals.dropped_spans;
  return dropped;
}

void Timeline::finish(const JobInfo& job) {
  std::string clocks;
  for (const ClockOffset& offset : offsets_) {
    if (!clocks.empty()) clocks += ',';
    clocks += R"({"lead_ns":)" + std::to_string(offset.lead) + R"(,"error_ns":)" +
              (offset.error ? std::to_string(*offset.error) : "null") + "}";
  }
  file_.close(R"("backend":)" + Quoted(job.backend).json() + R"(,"dropped_events":)" +
              std::to_string(dropped_spans()) + R"(,"clocks":[)" + clocks + "]");
}

}  // namespace mpsystem::observe
