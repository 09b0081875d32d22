// Any number of threads over one Extended. They take turns under a lock, and none waits inside it:
// a call that must wait repeats a step that does not, and spins or sleeps between steps.
#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "mpsystem/base/causes.h"
#include "mpsystem/core/exit_hook.h"
#include "mpsystem/core/waiter.h"
#include "mpsystem/events.h"
#include "mpsystem/extended.h"
#include "mpsystem/os/process.h"

namespace mpsystem {
namespace {

// The backend reports room once, and keeps only the latest refusal for each PE. Here every thread
// that was refused gets to hear.
class Refusals {
 public:
  void note() {
    if (std::ranges::find(refused_, self()) == refused_.end()) refused_.push_back(self());
  }
  // Returns whether any thread is now owed a report.
  bool note_room() {
    if (refused_.empty()) return false;
    for (const std::thread::id thread : refused_) {
      if (!owes(thread)) owed_.push_back(thread);
    }
    refused_.clear();
    return true;
  }
  [[nodiscard]] bool owes(std::thread::id thread) const {
    return std::ranges::find(owed_, thread) != owed_.end();
  }
  bool take_report() { return std::erase(owed_, self()) > 0; }

 private:
  static std::thread::id self() { return std::this_thread::get_id(); }

  std::vector<std::thread::id> refused_;
  std::vector<std::thread::id> owed_;
};

class OuterWait {
 public:
  OuterWait(Extended& backend, Blocked call) : backend_(backend) { backend.begin_outer_wait(call); }
  OuterWait(const OuterWait&) = delete;
  OuterWait& operator=(const OuterWait&) = delete;
  ~OuterWait() { backend_.end_outer_wait(); }

 private:
  Extended& backend_;
};

class Concurrent final : public Extended {
 public:
  explicit Concurrent(std::unique_ptr<Extended> backend) : backend_(std::move(backend)) {}

  void start() override {
    const Lock lock = acquire();
    backend_->start();
    process_ = {};
    pacing_ = backend_->pacing();
    pacing_.sleep = nullptr;
    refused_pes_.assign(pe_count() + 1, false);
    if (info().backend == "threads") return;  // its PEs do not quit at exit
    // The backend's hook runs between these two, and must find no call in progress.
    exit_hook_.emplace([this](int /*status*/) { lock_for_exit(); }, [this] { exit_lock_ = {}; });
  }
  void sync() override { call("sync", &Extended::sync); }

  bool send_as(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full) override {
    return seek_room(layer, to, when_full, [&](WhenFull how) {
      return backend_->send_as(layer, to, opcode, payload, how);
    });
  }

  Chunk loan_as(Layer layer, Pe to, std::size_t capacity, WhenFull when_full) override {
    Chunk loan;
    seek_room(layer, to, when_full, [&](WhenFull how) {
      loan = backend_->loan_as(layer, to, capacity, how);
      return static_cast<bool>(loan);
    });
    return loan;
  }

  bool send_loan_as(Layer layer, Pe to, Opcode opcode, Chunk& loan, std::size_t size,
                    WhenFull when_full) override {
    return seek_room(layer, to, when_full, [&](WhenFull how) {
      return backend_->send_loan_as(layer, to, opcode, loan, size, how);
    });
  }

  Envelope recv_as(Layer layer, Buffer into) override {
    Envelope message;
    when_ready(layer, [&] { message = backend_->recv_as(layer, into); });
    return message;
  }

  Chunk borrow_as(Layer layer, Envelope& message) override {
    Chunk chunk;
    when_ready(layer, [&] { chunk = backend_->borrow_as(layer, message); });
    return chunk;
  }

  Event wait_as(Layer layer, Duration limit) override {
    Event event = Event::timeout;
    repeat(Blocked::wait, {wait_name(layer)}, limit, [&] {
      const bool owed = layer == Layer::runtime && refusals_.take_report();
      event = owed ? Event::room : backend_->wait_as(layer, Duration::zero());
      if (event == Event::room && !owed && layer == Layer::runtime) {
        report_room();
        refusals_.take_report();
      }
      // That timeout has drained the descriptor.
      if (event == Event::timeout && layer == Layer::runtime && refusals_.owes(event_loop_)) {
        pacing_.event_count->notify();
      }
      return event != Event::timeout;
    });
    return event;
  }

  Flush flush_within(Duration limit, bool wakeable) override {
    Flush result = Flush::timeout;
    repeat(Blocked::flush, {"flush"}, limit, [&] {
      result = backend_->flush_within(Duration::zero(), wakeable);
      return result != Flush::timeout;
    });
    return result;
  }

  std::optional<Envelope> probe_as(Layer layer) override {
    return call("probe", &Extended::probe_as, layer);
  }
  std::optional<Ending> ending() override { return call("probe", &Extended::ending); }
  void claim(Layer layer) override { call("claim", &Extended::claim, layer); }
  int descriptor() override {
    const Lock lock = acquire_for("descriptor");
    event_loop_ = std::this_thread::get_id();
    return backend_->descriptor();
  }
  void wake_for_services(bool now) override { call("wait", &Extended::wake_for_services, now); }
  void gather_at_quit(Gather gather) override {
    call("gather_at_quit", &Extended::gather_at_quit, std::move(gather));
  }

  void hold(Pe sender, std::size_t bytes) override {
    call("probe", &Extended::hold, sender, bytes);
  }
  void stop_holding(Pe sender, std::size_t bytes) override {
    call("probe", &Extended::stop_holding, sender, bytes);
  }
  void end_collective(bool finished) override {
    call("flush", &Extended::end_collective, finished);
  }

  void begin_quit(int error) noexcept override { backend_->begin_quit(error); }
  int quit(int error) override {
    begin_quit(error);
    const Lock lock = lock_for_quit();
    return backend_->quit(error);
  }
  int quit_together() override {
    begin_quit(0);
    const Lock lock = lock_for_quit();
    return backend_->quit_together();
  }

  // These work during and after quit too.
  void release(Chunk chunk) noexcept override {
    const Lock lock = acquire();
    backend_->release(std::move(chunk));
  }
  [[nodiscard]] Counters counters() const override {
    const Lock lock = acquire();
    return backend_->counters();
  }
  [[nodiscard]] MessageCounts count_messages(std::span<const Opcode> opcodes) const override {
    const Lock lock = acquire();
    return backend_->count_messages(opcodes);
  }
  [[nodiscard]] QueueCounts queued_for(Pe to) const override {
    const Lock lock = acquire();
    return backend_->queued_for(to);
  }
  [[nodiscard]] bool has_quit(Pe worker) const override {
    const Lock lock = acquire();
    return backend_->has_quit(worker);
  }

  [[nodiscard]] work::Ledger& ledger() override { return backend_->ledger(); }
  void wake() noexcept override { backend_->wake(); }
  [[nodiscard]] const JobInfo& info() const override { return backend_->info(); }
  [[nodiscard]] const Pacing& pacing() const override { return pacing_; }
  void merge_pacing(Pacing& own) override {
    const Lock lock = acquire();
    backend_->merge_pacing(own);
  }

 private:
  // Recursive for a Gather's callbacks, and so that the backend can refuse a signal handler's call.
  using Lock = std::unique_lock<std::recursive_mutex>;

  Lock acquire() const {
    if (process_.saw_fork()) return {};  // its holder may not exist here
    if (Lock lock{mutex_, std::try_to_lock}) return lock;
    contenders_.fetch_add(1, std::memory_order_relaxed);
    Lock lock(mutex_);
    contenders_.fetch_sub(1, std::memory_order_relaxed);
    return lock;
  }

  // A worker's quit holds the lock until the job ends, so the others must not wait for it.
  void refuse_if_quitting(const char* name) const {
    if (quitting_)
      throw Error(this_pe(), std::string(name) + " was called during quit or after quit");
  }

  Lock acquire_for(const char* name) {
    // The backend would refuse too, but another thread may have left this wrapper half changed.
    if (process_.saw_fork() && pacing_.event_count != nullptr) refuse_child(this_pe(), name);
    refuse_if_quitting(name);
    ++entering_;
    Lock lock = quitting_ ? Lock() : acquire();
    --entering_;
    refuse_if_quitting(name);
    return lock;
  }

  void shut_out_callers() {
    if (process_.forked() || pacing_.event_count == nullptr) return;
    quitting_ = true;
    pacing_.event_count->notify();
    // Each of them has either seen the flag, or is counted here. One may be this very thread, in a
    // signal handler; any other that is left behind just waits for the lock.
    try_for_a_second([&] { return entering_ == 0; });
  }

  Lock lock_for_quit() {
    shut_out_callers();
    return process_.forked() ? Lock() : acquire();
  }

  // Another thread's sync or quit may keep the lock. The backend then aborts the job.
  void lock_for_exit() {
    shut_out_callers();
    exit_lock_ = Lock(mutex_, std::defer_lock);
    try_for_a_second([&] { return exit_lock_.try_lock(); });
  }

  template <typename Attempt>
  static void try_for_a_second(Attempt attempt) {
    const Duration deadline = clock_now() + std::chrono::seconds(1);
    while (!attempt() && clock_now() < deadline) std::this_thread::yield();
  }

  template <typename Method, typename... Arguments>
  auto call(const char* name, Method method, Arguments... arguments)
      -> std::invoke_result_t<Method, Extended&, Arguments...> {
    const Lock lock = acquire_for(name);
    return (*backend_.*method)(std::move(arguments)...);
  }

  // Runs `step` under the lock until it says yes, for at most `limit`.
  template <typename Step>
  void repeat(Blocked kind, BlockedCall blocked, Duration limit, Step step) {
    const char* const name = blocked.name;
    if (const Lock lock = acquire_for(name); step() || limit <= Duration::zero()) return;

    const OuterWait waiting(*backend_, kind);
    const HostLoad& load = pacing_.load;
    Pacing own{
        .event_count = pacing_.event_count,
        .spin = pacing_.spin,
        .load = {load.pes, load.cores, [&](std::size_t) { return load.has_cores_for_all(); }},
        .must_poll = pacing_.must_poll,
        .activity = pacing_.activity};
    for (Waiter waiter(own, blocked, limit); waiter.pause();) {
      // A thread that is only spinning gives way to one that has something to do.
      if (!waiter.armed() && contenders_.load(std::memory_order_relaxed) > 0) continue;
      const Lock lock = acquire_for(name);
      const bool done = step();
      backend_->merge_pacing(own);
      if (done) return;
    }
  }

  template <typename Attempt>
  bool seek_room(Layer layer, Pe to, WhenFull when_full, Attempt attempt) {
    if (when_full == WhenFull::wait) {
      repeat(Blocked::send, {"send", to}, forever, [&] { return attempt(WhenFull::retry); });
      return true;
    }
    const Lock lock = acquire_for("send");
    const bool accepted = attempt(when_full);
    if (layer != Layer::runtime) return accepted;
    // The backend has now forgotten any earlier refusal for this PE.
    if (accepted && refused_pes_[to]) report_room();
    if (!accepted) refusals_.note();
    refused_pes_[to] = !accepted;
    return accepted;
  }

  void report_room() {
    if (refusals_.note_room()) pacing_.event_count->notify();
  }

  template <typename Take>
  void when_ready(Layer layer, Take take) {
    repeat(Blocked::recv, {"recv"}, forever, [&] {
      // Once the job is ending, the backend repeats the notice. Asking may set messages aside.
      if (!backend_->probe_as(layer) && !backend_->ending() && !backend_->probe_as(layer)) {
        return false;
      }
      take();
      return true;
    });
  }

  os::Process process_;
  Pacing pacing_;  // as of start; read by every thread
  std::atomic<bool> quitting_ = false;
  std::atomic<unsigned> entering_ = 0;
  mutable std::atomic<unsigned> contenders_ = 0;
  std::optional<ExitHook> exit_hook_;

  mutable std::recursive_mutex mutex_;  // for the backend and all below
  Lock exit_lock_;
  Refusals refusals_;
  std::thread::id event_loop_;  // the thread that asked for the descriptor
  std::vector<bool> refused_pes_;
  // Last, because its destructor may quit, and the gathers then use the other members.
  std::unique_ptr<Extended> backend_;
};

}  // namespace

std::unique_ptr<MPSystem> concurrent(std::unique_ptr<MPSystem> backend) {
  if (dynamic_cast<Concurrent*>(backend.get()) != nullptr) return backend;
  return std::make_unique<Concurrent>(extend(std::move(backend)));
}

}  // namespace mpsystem
