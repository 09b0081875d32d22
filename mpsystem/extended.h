// The private interface between a backend and the layers over it: the services, the observer and
// the Eden adapter. MPSystem is released and cannot gain virtual functions; this one may change.
#pragma once

#include <memory>
#include <optional>

#include "mpsystem/mpsystem.h"
#include "mpsystem/opcodes.h"

namespace mpsystem {

// What a send does if the receiver has no room.
enum class WhenFull : std::uint8_t {
  refuse,
  wait,
  // The message joins a queue without limit, which every later call advances. Other data for that
  // PE finds no room until the queue is empty. For data only.
  queue,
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

  // Returns whether the message was accepted.
  virtual bool send_as(Layer layer, WhenFull when_full, Pe to, Opcode opcode, Bytes payload) = 0;
  virtual std::optional<Envelope> probe_as(Layer layer) = 0;
  // Any layer but the runtime must have probed.
  virtual Envelope recv_as(Layer layer, Buffer into) = 0;
  // Any layer but the runtime is also told of room when a queue has advanced, and gets
  // Event::woken when a PE has quit or the job is ending.
  virtual Event wait_as(Layer layer, Duration limit) = 0;

  [[nodiscard]] virtual QueueCounts queued_for(Pe to) const = 0;
  // Looks for a notice, and leaves it for the runtime.
  virtual std::optional<Ending> ending() = 0;
  // On the main PE: whether this worker's notice after quit(0) has come.
  [[nodiscard]] virtual bool has_quit(Pe worker) const = 0;

  bool try_send(Pe to, Opcode opcode, Bytes payload) override {
    return send_as(Layer::runtime, WhenFull::refuse, to, opcode, payload);
  }
  void send(Pe to, Opcode opcode, Bytes payload) override {
    send_as(Layer::runtime, WhenFull::wait, to, opcode, payload);
  }
  std::optional<Envelope> probe() override { return probe_as(Layer::runtime); }
  Envelope recv(Buffer into) override { return recv_as(Layer::runtime, into); }
  Event wait(Duration limit) override { return wait_as(Layer::runtime, limit); }

  // For a short exchange: waits for the layer's next message, unless the job ends or `peer` quits.
  std::optional<Envelope> await_as(Layer layer, Pe peer) {
    for (;; wait_as(layer, forever)) {
      if (const auto next = probe_as(layer)) return next;
      if (ending() || has_quit(peer)) return std::nullopt;
    }
  }
};

// `backend` itself if it is one of ours, and otherwise an adapter that uses its released calls.
std::unique_ptr<Extended> extend(std::unique_ptr<MPSystem> backend);

}  // namespace mpsystem
