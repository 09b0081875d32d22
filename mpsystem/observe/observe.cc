#include "mpsystem/observe/observe.h"

#include <utility>

#include "mpsystem/observe/clocks.h"
#include "mpsystem/observe/recorder.h"
#include "mpsystem/observe/report.h"

namespace mpsystem::observe {
namespace {

class Observer final : public MPSystem {
 public:
  Observer(std::unique_ptr<MPSystem> backend, const Options& options, const Settings& settings)
      : settings_(settings),
        channel_(*backend),
        report_(options, settings.stats),
        backend_(std::move(backend)) {}

  void start() override {
    if (!start_backend()) {
      settings_.trace.clear();
      recorder_ = Recorder(info(), 0);
      return;
    }
    backend_->gather_at_quit(
        {[this] { return recorder_.summary(backend_->counters(), clocks_.readings); },
         [this](Pe pe, Bytes blob) { report_.take_summary(pe, blob); }});
    if (tracing()) {
      backend_->gather_at_quit(
          {[this] { return recorder_.take_spans(); },
           [this](Pe pe, Bytes blob) { report_.take_spans(pe, blob, clocks_, info()); }});
    }
    try {
      recorder_ = Recorder(info(), tracing() ? settings_.trace_memory : 0);
      if (tracing() && this_pe() == main_pe) report_.open_trace(settings_.trace);
    } catch (const Error&) {
      backend_->quit(1);
      throw;
    }
  }

  void sync() override {
    backend_->sync();
    if (tracing()) clocks_ = exchange_pings(*backend_, channel_);
    recorder_.begin(backend_->counters());
  }

  bool try_send(Pe to, Opcode opcode, Bytes payload) override {
    const Time begin = recorder_.now_if_tracing();
    if (!backend_->try_send(to, opcode, payload)) {
      recorder_.refused(to, opcode);
      return false;
    }
    recorder_.sent(begin, to, opcode, payload.size());
    return true;
  }

  // The send comes before its wait in the trace, because it may arrive before the wait ends.
  void send(Pe to, Opcode opcode, Bytes payload) override {
    const Time begin = recorder_.now_if_tracing();
    const bool accepted = backend_->try_send(to, opcode, payload);
    recorder_.sent(begin, to, opcode, payload.size());
    if (accepted) return;
    const Waiting waiting(recorder_, Span::Kind::blocked_send);
    backend_->send(to, opcode, payload);
  }

  Envelope recv(Buffer into) override {
    if (probe()) {
      const Time begin = recorder_.now_if_tracing();
      return recorder_.received(begin, channel_.recv(into));
    }
    const Envelope message = [&] {
      const Waiting waiting(recorder_, Span::Kind::blocked_recv);
      return channel_.recv(into);
    }();
    return recorder_.received(recorder_.now_if_tracing(), message);
  }

  std::optional<Envelope> probe() override { return channel_.probe(); }

  Event wait(Duration limit) override {
    if (limit <= Duration::zero()) return channel_.wait(limit);
    const Waiting waiting(recorder_, Span::Kind::wait);
    return channel_.wait(limit);
  }

  void wake() noexcept override { backend_->wake(); }

  void flush() override {
    const Waiting waiting(recorder_, Span::Kind::flush);
    backend_->flush();
  }

  int quit(int error) override {
    recorder_.begin_quit(backend_->counters());
    return backend_->quit(error);
  }

  int quit_together() override {
    recorder_.begin_quit(backend_->counters());
    return backend_->quit_together();
  }

  void gather_at_quit(Gather gather) override { backend_->gather_at_quit(std::move(gather)); }
  [[nodiscard]] const JobInfo& info() const override { return backend_->info(); }
  [[nodiscard]] Counters counters() const override { return backend_->counters(); }

 private:
  // A registered backend may be built round another that is observed already. Says whether this
  // observer is the outermost, which alone reports.
  bool start_backend() {
    thread_local int depth = 0;
    ++depth;
    try {
      backend_->start();
    } catch (...) {
      --depth;
      throw;
    }
    return --depth == 0;
  }

  [[nodiscard]] bool tracing() const { return !settings_.trace.empty(); }

  Settings settings_;
  Recorder recorder_;
  ClockChannel channel_;
  ClockExchange clocks_;
  Report report_;
  // Last, because its destructor may quit, and the gathers then use the other members.
  std::unique_ptr<MPSystem> backend_;
};

}  // namespace

std::unique_ptr<MPSystem> wrap(std::unique_ptr<MPSystem> backend, const Options& options,
                               const Settings& settings) {
  if (!settings.stats && settings.trace.empty()) return backend;
  return std::make_unique<Observer>(std::move(backend), options, settings);
}

}  // namespace mpsystem::observe
