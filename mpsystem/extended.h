// The private interface between a backend and the layers over it: the services, the observer and
// the Eden adapter. MPSystem is released and cannot gain virtual functions; this one may change.
#pragma once

#include <memory>
#include <optional>

#include "mpsystem/chunk.h"
#include "mpsystem/mpsystem.h"
#include "mpsystem/opcodes.h"

namespace mpsystem {

namespace work {
class Ledger;
}

struct Pacing;
using detail::Chunk;
using detail::ChunkSource;

// What a send does if the receiver has no room.
enum class WhenFull : std::uint8_t {
  refuse,
  // Refuses if there is no room to begin. A large message that has begun may then wait a moment for
  // a receiver that is at work on it, as with `wait`.
  refuse_to_begin,
  wait,
  // One step of `wait`, for a caller that does the waiting itself. It is no refusal.
  retry,
  // The message joins a queue without limit, which every later call advances. Other data for that
  // PE finds no room until the queue is empty. For data only.
  queue,
};

enum class Flush : std::uint8_t { done, woken, timeout };

// A call that is blocked.
enum class Blocked : std::uint8_t { send, recv, wait, flush };

// The runtime's messages, since the start.
struct MessageCounts {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

// Of the messages for one PE that ever had to be queued.
struct QueueCounts {
  std::uint64_t entered = 0;
  std::uint64_t left = 0;
};

// Who ended the job, as the first notice to say so had it.
struct Ending {
  Pe sender = 0;
  std::int64_t error = 0;
};

// Each layer sends, probes, receives and waits as if it were alone: it sees its own messages and
// the room for its own refusals. Notices and wakes are the runtime's.
class Extended : public MPSystem {
 public:
  // Routes the layer's opcodes to it. Call it before sync.
  virtual void claim(Layer layer) = 0;

  // Returns whether the message was accepted. `when_full` is last to keep the payload in registers.
  virtual bool send_as(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full) = 0;
  virtual std::optional<Envelope> probe_as(Layer layer) = 0;
  // Any layer but the runtime must have probed.
  virtual Envelope recv_as(Layer layer, Buffer into) = 0;
  // Any layer but the runtime is also told of room when a queue has advanced, and gets
  // Event::woken when a PE has quit or the job is ending.
  virtual Event wait_as(Layer layer, Duration limit) = 0;

  // Memory in which to build a data message, or none if refused. WhenFull::queue asks for no room.
  virtual Chunk loan_as(Layer layer, Pe to, std::size_t capacity, WhenFull when_full) = 0;
  // As send_as, for the first `size` bytes of a loan for `to`. It takes `loan` if it says yes.
  virtual bool send_loan_as(Layer layer, Pe to, Opcode opcode, Chunk& loan, std::size_t size,
                            WhenFull when_full) = 0;
  // As recv_as, but hands over the memory that the message is in.
  virtual Chunk borrow_as(Layer layer, Envelope& message) = 0;
  // The only way to dispose of a chunk from these calls. It works after quit too.
  virtual void release(Chunk chunk) noexcept = 0;

  virtual Flush flush_within(Duration limit, bool wakeable) = 0;
  // As in events.h.
  virtual int descriptor() = 0;
  // From now on, each arrival for the services ends one wait of the runtime's, as Event::woken.
  // With `now`, the next one ends too.
  virtual void wake_for_services(bool now) = 0;
  // For a wrapper that waits by itself: the rules, as of start. Then, after each of its looks, this
  // passes on its sleeps and tells it of any progress.
  [[nodiscard]] virtual const Pacing& pacing() const = 0;
  virtual void merge_pacing(Pacing& own) = 0;
  // The wrapper calls these round each of its waits, on the thread that waits and outside its lock.
  virtual void begin_outer_wait(Blocked /*call*/) {}
  virtual void end_outer_wait() noexcept {}

  // Where the calls of work.h go: the process's, unless PEs are threads. Any thread may ask.
  [[nodiscard]] virtual work::Ledger& ledger();

  [[nodiscard]] virtual MessageCounts count_messages(std::span<const Opcode> opcodes) const = 0;
  [[nodiscard]] virtual QueueCounts queued_for(Pe to) const = 0;
  // Looks for a notice, and leaves it for the runtime.
  virtual std::optional<Ending> ending() = 0;
  // On the main PE: whether this worker's notice after quit(0) has come.
  [[nodiscard]] virtual bool has_quit(Pe worker) const = 0;

  // The services keep a message of `sender`'s in so many bytes, which count towards the limit on
  // the backlog. If that had been passed, they still count, and it throws.
  virtual void hold(Pe sender, std::size_t bytes) = 0;
  virtual void stop_holding(Pe sender, std::size_t bytes) = 0;
  // The main PE's quit(0) waits for every worker to end as many collectives as it has finished.
  virtual void end_collective(bool finished) = 0;
  // Starts the watchdog. A wrapper's quit calls this before it takes a lock or memory, either of
  // which may never come to a signal handler.
  virtual void begin_quit(int error) noexcept = 0;

  // As the runtime. Not inline, or the compiler would bet on them where a subclass has its own.
  bool try_send(Pe to, Opcode opcode, Bytes payload) override;
  void send(Pe to, Opcode opcode, Bytes payload) override;
  std::optional<Envelope> probe() override;
  Envelope recv(Buffer into) override;
  Event wait(Duration limit) final { return wait_as(Layer::runtime, limit); }
  void flush() final { flush_within(forever, false); }

  // For a short exchange: waits for the layer's next message, unless the job ends or `peer` quits.
  std::optional<Envelope> await_as(Layer layer, Pe peer);
};

// `backend` itself if it is one of ours, and otherwise an adapter that uses its released calls.
std::unique_ptr<Extended> extend(std::unique_ptr<MPSystem> backend);

}  // namespace mpsystem
