#include "mpsystem/observe/observe.h"

#include <utility>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/observe/clocks.h"
#include "mpsystem/observe/recorder.h"
#include "mpsystem/observe/report.h"

namespace mpsystem::observe {
namespace {

class Observer final : public Extended {
 public:
  Observer(std::unique_ptr<Extended> backend, const Options& options, const Settings& settings)
      : settings_(settings),
        report_(opcode_names(options), settings.stats ? print_error : nullptr),
        backend_(std::move(backend)) {}
  ~Observer() override { recorder_.stop_listening(); }

  void start() override {
    if (!start_backend()) {
      settings_.trace.clear();
      recorder_.open(info(), {}, 0, false);
      return;
    }
    backend_->gather_at_quit({[this] { return recorder_.summary(backend_->counters()); },
                              [this](Pe pe, Bytes blob) { take_summary(pe, blob); }});
    if (tracing()) {
      backend_->claim(Layer::observer);
      awaited_ = this_pe() == main_pe;
      backend_->gather_at_quit(
          {[this] { return std::vector(recorder_.spans().begin(), recorder_.spans().end()); },
           [this](Pe pe, Bytes blob) { take_spans(pe, blob); }});
    }
    try {
      recorder_.open(info(), report_.names(), tracing() ? settings_.trace_memory : 0,
                     info().backend != "threads");
      recorder_.listen_to(ledger());
      if (tracing() && this_pe() == main_pe) report_.open_trace(settings_.trace);
    } catch (const Error&) {
      awaited_ = false;
      backend_->quit(1);
      throw;
    }
  }

  void sync() override {
    backend_->sync();
    awaited_ = false;
    if (tracing()) clocks_ = exchange_pings(*backend_);
    recorder_.begin(backend_->counters(), clocks_);
  }

  bool send_as(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full) override {
    return record_send({to, opcode, payload.size()}, when_full, [&](WhenFull how) {
      return backend_->send_as(layer, to, opcode, payload, how);
    });
  }

  Chunk loan_as(Layer layer, Pe to, std::size_t capacity, WhenFull when_full) override {
    Chunk loan = backend_->loan_as(layer, to, capacity, without_waiting(when_full));
    if (loan) return loan;
    if (when_full != WhenFull::wait) {
      if (when_full != WhenFull::retry) recorder_.refused_loan(to);
      return {};
    }
    const Waiting waiting(recorder_, Blocked::send);
    return backend_->loan_as(layer, to, capacity, when_full);
  }

  bool send_loan_as(Layer layer, Pe to, Opcode opcode, Chunk& loan, std::size_t size,
                    WhenFull when_full) override {
    return record_send({to, opcode, size}, when_full, [&](WhenFull how) {
      return backend_->send_loan_as(layer, to, opcode, loan, size, how);
    });
  }

  Envelope recv_as(Layer layer, Buffer into) override {
    return record_recv(layer, [&] { return backend_->recv_as(layer, into); });
  }

  Chunk borrow_as(Layer layer, Envelope& message) override {
    Chunk chunk;
    record_recv(layer, [&] {
      chunk = backend_->borrow_as(layer, message);
      return message;
    });
    return chunk;
  }

  void release(Chunk chunk) noexcept override { backend_->release(std::move(chunk)); }

  std::optional<Envelope> probe_as(Layer layer) override { return backend_->probe_as(layer); }

  Event wait_as(Layer layer, Duration limit) override {
    if (limit <= Duration::zero()) return backend_->wait_as(layer, limit);
    const Waiting waiting(recorder_, Blocked::wait);
    return backend_->wait_as(layer, limit);
  }

  int descriptor() override { return backend_->descriptor(); }
  void wake_for_services(bool now) override { backend_->wake_for_services(now); }
  [[nodiscard]] const Pacing& pacing() const override { return backend_->pacing(); }
  void merge_pacing(Pacing& own) override { backend_->merge_pacing(own); }
  void begin_outer_wait(Blocked call) override { recorder_.begin_wait(call, true); }
  void end_outer_wait() noexcept override { recorder_.end_wait(); }
  [[nodiscard]] MessageCounts count_messages(std::span<const Opcode> opcodes) const override {
    return backend_->count_messages(opcodes);
  }
  void claim(Layer layer) override { backend_->claim(layer); }
  [[nodiscard]] QueueCounts queued_for(Pe to) const override { return backend_->queued_for(to); }
  std::optional<Ending> ending() override { return backend_->ending(); }
  [[nodiscard]] bool has_quit(Pe worker) const override { return backend_->has_quit(worker); }
  void hold(Pe sender, std::size_t bytes) override { backend_->hold(sender, bytes); }
  void stop_holding(Pe sender, std::size_t bytes) override {
    backend_->stop_holding(sender, bytes);
  }
  void end_collective(bool finished) override { backend_->end_collective(finished); }
  void begin_quit(int error) noexcept override { backend_->begin_quit(error); }
  [[nodiscard]] work::Ledger& ledger() override { return backend_->ledger(); }
  void wake() noexcept override { backend_->wake(); }

  Flush flush_within(Duration limit, bool wakeable) override {
    if (limit <= Duration::zero()) return backend_->flush_within(limit, wakeable);
    const Waiting waiting(recorder_, Blocked::flush);
    return backend_->flush_within(limit, wakeable);
  }

  int quit(int error) override {
    begin_quit(error);
    awaited_ = false;
    recorder_.begin_quit(backend_->counters());
    return backend_->quit(error);
  }

  int quit_together() override {
    begin_quit(0);
    if (awaited_ && !recorder_.is_parents()) sync();
    recorder_.begin_quit(backend_->counters());
    return backend_->quit_together();
  }

  void gather_at_quit(Gather gather) override { backend_->gather_at_quit(std::move(gather)); }
  [[nodiscard]] const JobInfo& info() const override { return backend_->info(); }
  [[nodiscard]] Counters counters() const override { return backend_->counters(); }

 private:
  static WhenFull without_waiting(WhenFull when_full) {
    return when_full == WhenFull::wait ? WhenFull::refuse_to_begin : when_full;
  }

  // `message` names the receiver. A send comes before its wait in the trace, because it may arrive
  // before the wait ends.
  template <typename Send>
  bool record_send(const Envelope& message, WhenFull when_full, Send send) {
    const auto [to, opcode, size] = message;
    const Time begin = recorder_.now_if_tracing();
    const bool accepted = send(without_waiting(when_full));
    if (!accepted && when_full != WhenFull::wait) {
      if (when_full != WhenFull::retry) recorder_.refused(to, opcode);
      return false;
    }
    recorder_.sent(begin, to, opcode, size);
    if (accepted) return true;
    const Waiting waiting(recorder_, Blocked::send);
    return send(when_full);
  }

  template <typename Receive>
  Envelope record_recv(Layer layer, Receive receive) {
    if (probe_as(layer)) {
      const Time begin = recorder_.now_if_tracing();
      return recorder_.received(begin, receive());
    }
    const Envelope message = [&] {
      const Waiting waiting(recorder_, Blocked::recv);
      return receive();
    }();
    return recorder_.received(recorder_.now_if_tracing(), message);
  }

  void take_summary(Pe pe, Bytes blob) {
    report_.take_summary(pe, blob);
    if (pe == pe_count() && !tracing()) recorder_.note_reported();
  }

  void take_spans(Pe pe, Bytes blob) {
    report_.take_spans(pe, blob, clocks_, info());
    if (pe == pe_count()) recorder_.note_reported();
  }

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
  ClockExchange clocks_;
  Report report_;
  bool awaited_ = false;  // the workers will wait for this PE's pings
  // Last, because its destructor may quit, and the gathers then use the other members.
  std::unique_ptr<Extended> backend_;
};

}  // namespace

std::unique_ptr<Extended> wrap(std::unique_ptr<Extended> backend, const Options& options,
                               const Settings& settings) {
  if (!settings.stats && settings.trace.empty()) return backend;
  return std::make_unique<Observer>(std::move(backend), options, settings);
}

}  // namespace mpsystem::observe
