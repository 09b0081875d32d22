#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "mpsystem/base/life.h"
#include "mpsystem/base/opcodes.h"
#include "mpsystem/engine/gate.h"
#include "mpsystem/engine/message_counter.h"
#include "mpsystem/mpsystem.h"
#include "mpsystem/traffic/terms.h"

namespace mpsystem {

class Backend;
class Observer;
class Traffic;
class Watchdog;
struct Departure;
struct Gathering;
struct Outgoing;
struct Settings;
namespace work {
class Ledger;
}

// The MPSystem of every backend. It checks each call, records it if that is asked for, and hands
// the work to Traffic. lifecycle.cc has its start, sync and quit, and engine.cc the rest.
//
// The services use it as the runtime does, but as a layer of their own: each layer sends, probes,
// receives and waits as if it were alone. Notices and wakes are the runtime's.
class Engine final : public MPSystem {
 public:
  Engine(std::unique_ptr<Backend> backend, const Options& options, const Settings& settings);
  ~Engine() override;

  // Throws Error, which names `purpose`, if `job` is a wrapper that does not forward its engine.
  static Engine& of(MPSystem* job, const char* purpose) {
    Engine* const engine = job != nullptr ? job->engine() : nullptr;
    if (engine == nullptr) refuse_wrapper(job, purpose);
    return *engine;
  }

  // The parts that are off unless they are switched on before start.
  void make_concurrent();
  void add_services();

  void start() override;
  void sync() override;
  bool try_send(Pe to, Opcode opcode, Bytes payload) override;
  void send(Pe to, Opcode opcode, Bytes payload) override;
  Envelope recv(Buffer into) override;
  std::optional<Envelope> probe() override;
  Event wait(Duration limit) override { return wait_as(Layer::runtime, limit); }
  void wake() noexcept override;
  void flush() override { flush_within(forever, false); }
  int quit(int error) override { return leave(error, false); }
  int quit_together() override { return leave(0, true); }
  void gather_at_quit(Gather gather) override;
  [[nodiscard]] const JobInfo& info() const override;
  [[nodiscard]] Counters counters() const override;
  [[nodiscard]] Engine* engine() override { return this; }

  // Returns whether the message was accepted. `when_full` is last to keep the payload in registers.
  bool send_as(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full);
  std::optional<Envelope> probe_as(Layer layer);
  // Any layer but the runtime must have probed.
  Envelope recv_as(Layer layer, Buffer into);
  // As Traffic::wait.
  Event wait_as(Layer layer, Duration limit);

  // Memory in which to build a data message, or none if refused. WhenFull::queue asks for no room.
  Chunk loan_as(Layer layer, Pe to, std::size_t capacity, WhenFull when_full);
  // As send_as, for the first `size` bytes of a loan for `to`. It takes `loan` if it says yes.
  bool send_loan_as(Layer layer, Pe to, Opcode opcode, Chunk& loan, std::size_t size,
                    WhenFull when_full);
  // As recv_as, but hands over the memory that the message is in.
  Chunk borrow_as(Layer layer, Envelope& message);
  // The only way to dispose of a chunk from these calls. It works during and after quit too.
  void release(Chunk chunk) noexcept;

  // For events.h, peers.h and work.h.
  [[nodiscard]] Standing as_heard(Pe pe);
  bool flush_within(Duration limit, bool wakeable);
  int descriptor();
  // The process's, unless PEs are threads. Any thread may ask.
  [[nodiscard]] work::Ledger& ledger();

  // For the services.
  [[nodiscard]] bool is_running() const { return gate_.phase() == Gate::Phase::running; }
  [[nodiscard]] Pe pe_if_started() const { return info_.this_pe; }
  // As MessageCounter::total.
  [[nodiscard]] MessageCounts count_messages(std::span<const Opcode> opcodes,
                                             std::span<const Pe> peers);
  // As Traffic's. `next` is left alone if there is no message.
  bool probe_or_take(Buffer into, Envelope& next);
  // As Transport::fetch. It says no while messages are being recorded, as this would be missed.
  bool fetch(Pe owner, const Exposure& bytes, std::byte* into);
  // For all but sending, receiving and waiting, which are checked, counted and recorded above.
  template <typename Action>
  auto with_traffic(Action action) {
    return gate_.run("a service", [&] { return action(*traffic_); });
  }

 private:
  using Call = Gate::Call;
  using QuickCall = Gate::QuickCall;
  using Phase = Gate::Phase;
  struct Parts;

  [[noreturn]] static void refuse_wrapper(const MPSystem* job, const char* purpose);

  void join();
  void follow_lives(std::span<const Life> roster);
  void note_told(const Life& life);
  void start_observer();
  void meet_others();
  int leave(int error, bool together);
  void shut_down(const Departure& departure);

  void abandon(int error, const char* how);
  void run_gather(const Gathering& gather);

  bool send_inline(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full);
  // These are for a job that is concurrent or observed, and they turn a bad call away.
  bool send_with_parts(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full);
  std::optional<Envelope> probe_with_parts(Layer layer);
  Envelope recv_with_parts(Layer layer, Buffer into);

  bool send_in_turn(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full,
                    bool at_once);
  bool send_in_full(Layer layer, const Outgoing& message, WhenFull when_full);
  Event watch_descriptor();

  std::unique_ptr<Parts> parts_;
  JobInfo info_;
  mutable Gate gate_;
  Observer* observer_ = nullptr;            // in parts_, once it records
  std::array<Lane, opcode_count> lanes_{};  // by opcode
  Traffic* traffic_ = nullptr;              // in parts_, from start on
  MessageCounter counter_;
  bool has_services_ = false;
  int status_ = 0;  // set before Phase::finished

  // For any thread or signal handler, at any time. The pointers are null until start.
  std::atomic<bool> woken_ = false;
  std::atomic<EventCount*> event_count_ = nullptr;
  std::atomic<Watchdog*> watchdog_ = nullptr;
};

}  // namespace mpsystem
