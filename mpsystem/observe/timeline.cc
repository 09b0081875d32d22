#include "mpsystem/observe/timeline.h"

#include <algorithm>
#include <limits>

namespace mpsystem::observe {
namespace {

std::string_view waiting_args(Span::Kind kind) {
  switch (kind) {
    case Span::Kind::blocked_send:
      return R"("in":"send")";
    case Span::Kind::blocked_recv:
      return R"("in":"recv")";
    case Span::Kind::flush:
      return R"("in":"flush")";
    default:
      return R"("in":"wait")";
  }
}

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
  std::map<ArrowKey, std::uint64_t> traced_sends;
  for (Pe pe = 1; pe <= summaries_.size(); ++pe) {
    for (const PeerTraffic& traffic : summaries_[pe - 1].traffic) {
      traced_sends[{pe, traffic.peer, traffic.opcode}] = traffic.sent.traced;
    }
  }
  std::uint64_t id = 1;
  for (Pe pe = 1; pe <= summaries_.size(); ++pe) {
    for (const PeerTraffic& traffic : summaries_[pe - 1].traffic) {
      const ArrowKey route = {traffic.peer, pe, traffic.opcode};
      const std::uint64_t count = std::min(traced_sends[route], traffic.received.traced);
      arrows_[route] = {.next_tail = id, .next_head = id, .end = id + count};
      id += count;
    }
  }
}

void Timeline::draw_track(Pe pe, std::uint32_t host, Bytes spans) {
  const Quoted working("working");
  const Quoted waiting("waiting");
  const auto draw = [&](const Quoted& name, Time begin, Time end, std::string_view args = {}) {
    file_.span(pe, name, aligned(pe, begin), aligned(pe, end), args);
  };
  const Totals& totals = summaries_[pe - 1].totals;
  if (totals.began == 0) return;
  file_.name_track(pe, Quoted("PE " + std::to_string(pe) + " on host " + std::to_string(host)));

  // Work is whatever lies between waits, sends and receives included.
  Time working_since = totals.began;
  const auto end_work = [&](Time next) {
    if (next - span_margin > working_since) draw(working, working_since, next - span_margin);
  };
  Time last_end = totals.began;
  for (Span span; take_record(spans, span); last_end = span.end) {
    if (span.kind == Span::Kind::send || span.kind == Span::Kind::recv) {
      draw_message(pe, span);
      continue;
    }
    end_work(span.begin);
    draw(waiting, span.begin, span.end, waiting_args(span.kind));
    working_since = span.end + span_margin;
  }

  if (totals.dropped_spans == 0) {
    end_work(totals.began_quit);
  } else {
    const Time full = last_end + 2 * span_margin;
    end_work(full);
    draw(Quoted("events dropped: trace memory full"), full,
         std::max(full, totals.began_quit - span_margin),
         R"("dropped_events":)" + std::to_string(totals.dropped_spans));
  }
  if (totals.ended > totals.began_quit) draw(Quoted("quitting"), totals.began_quit, totals.ended);
}

void Timeline::draw_message(Pe pe, const Span& span) {
  const bool is_send = span.kind == Span::Kind::send;
  args_ = is_send ? R"("to":)" : R"("from":)";
  args_.append(std::to_string(span.peer)).append(R"(,"bytes":)").append(std::to_string(span.size));
  const Time begin = aligned(pe, span.begin);
  const Time end = aligned(pe, span.end);
  file_.span(pe, (is_send ? send_names_ : recv_names_)[span.opcode], begin, end, args_);

  // From early in the send to late in the receive, which leaves most room for clock error.
  if (is_send) {
    Arrows& arrows = arrows_[{pe, span.peer, span.opcode}];
    if (arrows.next_tail == arrows.end) return;
    file_.arrow_tail(pe, arrows.next_tail++, begin + span_margin);
  } else {
    Arrows& arrows = arrows_[{span.peer, pe, span.opcode}];
    if (arrows.next_head == arrows.end) return;
    file_.arrow_head(pe, arrows.next_head++, end - span_margin);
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
