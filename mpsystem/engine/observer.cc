#include "mpsystem/engine/observer.h"

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/engine/clock_pings.h"

namespace mpsystem {
namespace {

WhenFull without_waiting(WhenFull when_full) {
  return when_full == WhenFull::wait ? WhenFull::refuse_to_begin : when_full;
}

}  // namespace

Observer::Observer(const Options& options, const Settings& settings)
    : settings_(settings),
      report_(observe::opcode_names(options), settings.stats ? print_error : nullptr) {}

std::vector<Gather> Observer::gathers(const MPSystem& job) {
  std::vector<Gather> gathers;
  gathers.push_back({[this, &job] { return recorder_.summary(job.counters()); },
                     [this, &job](Pe pe, Bytes blob) {
                       report_.take_summary(pe, blob);
                       if (pe == job.pe_count() && !tracing()) recorder_.note_reported();
                     }});
  if (!tracing()) return gathers;
  gathers.push_back(
      {[this] { return std::vector(recorder_.spans().begin(), recorder_.spans().end()); },
       [this, &job](Pe pe, Bytes blob) {
         report_.take_spans(pe, blob, clocks_, job.info());
         if (pe == job.pe_count()) recorder_.note_reported();
       }});
  return gathers;
}

void Observer::open(const JobInfo& info, work::Ledger& ledger, bool is_process, bool concurrent) {
  concurrent_ = concurrent;
  awaited_ = tracing() && info.this_pe == main_pe;
  recorder_.open(info, report_.names(), tracing() ? settings_.trace_memory : 0, is_process);
  recorder_.listen_to(ledger);
  if (awaited_) report_.open_trace(settings_.trace);
}

void Observer::begin(Traffic& traffic, const EnginePort& port) {
  if (tracing()) clocks_ = exchange_pings(traffic);
  recorder_.begin(port.counters(), clocks_);
}

// A send comes before its wait in the trace, because it may arrive before the wait ends. But the
// sends of several threads must be numbered in the order in which they left.
bool Observer::send(Traffic& traffic, Layer layer, const Outgoing& message, WhenFull when_full) {
  const observe::Time begin = recorder_.now_if_tracing();
  const auto record = [&] {
    recorder_.sent(begin, message.to, message.opcode, message.payload.size());
  };
  if (traffic.send(layer, message, without_waiting(when_full))) {
    record();
    return true;
  }
  if (when_full != WhenFull::wait) {
    recorder_.refused(message.to, message.opcode);
    return false;
  }
  if (!concurrent_) record();
  {
    const Waiting waiting(this, observe::Blocked::send);
    traffic.send(layer, message, when_full);
  }
  if (concurrent_) record();
  return true;
}

Chunk Observer::loan(Traffic& traffic, Layer layer, Pe to, std::size_t capacity,
                     WhenFull when_full) {
  if (Chunk loan = traffic.loan(layer, to, capacity, without_waiting(when_full))) return loan;
  if (when_full != WhenFull::wait) {
    recorder_.refused_loan(to);
    return {};
  }
  const Waiting waiting(this, observe::Blocked::send);
  return traffic.loan(layer, to, capacity, when_full);
}

// `take` waits for the layer's next message, and returns its envelope.
template <typename Take>
Envelope Observer::receive(Traffic& traffic, Layer layer, Take take) {
  if (const std::optional<Envelope> next = traffic.probe(layer)) {
    if (opcodes::is_engines(next->opcode)) return take();
    const observe::Time begin = recorder_.now_if_tracing();
    return recorder_.received(begin, take());
  }
  const Envelope message = [&] {
    const Waiting waiting(this, observe::Blocked::recv);
    return take();
  }();
  return recorder_.received(recorder_.now_if_tracing(), message);
}

Envelope Observer::recv(Traffic& traffic, Layer layer, Buffer into) {
  return receive(traffic, layer, [&] { return traffic.recv(layer, into); });
}

Chunk Observer::borrow(Traffic& traffic, Layer layer, Envelope& message) {
  Chunk chunk;
  receive(traffic, layer, [&] {
    chunk = traffic.borrow(layer, message);
    return message;
  });
  return chunk;
}

}  // namespace mpsystem
