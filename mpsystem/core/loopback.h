#pragma once

#include <stdexcept>

#include "mpsystem/core/message_queue.h"
#include "mpsystem/core/transport.h"

namespace mpsystem {

// Whole messages held in this PE's own memory, without limit: those it sends to itself, and those
// it takes in while it waits to send.
class Loopback final : public Transport {
 public:
  explicit Loopback(Pe self) : self_(self) {}

  [[nodiscard]] bool empty() const { return queues_.data.empty() && queues_.system.empty(); }
  MessageQueue& queue(Lane lane) { return queues_[lane]; }
  const Offer& first(Lane lane) { return offers_[lane] = {queues_[lane].front(), lane, this}; }

  [[nodiscard]] bool reaches(Pe pe) const override { return pe == self_; }

  bool try_send(Pe /*to*/, Lane lane, Opcode opcode, Bytes payload) override {
    queues_[lane].push(self_, opcode, payload);
    return true;
  }
  bool has_room(Pe /*to*/, Lane /*lane*/, std::size_t /*size*/) override { return true; }
  void send_signal(const Signal& /*signal*/) override {
    throw std::logic_error("a PE signalled itself");
  }

  const Offer* poll(Look /*look*/) override {
    return empty() ? nullptr : &first(queues_.system.empty() ? Lane::data : Lane::system);
  }
  bool take(Lane lane, std::byte* into) override {
    queues_[lane].pop(into);
    return true;
  }

  [[nodiscard]] bool flushed() const override { return true; }
  void stop_sending() override {}

 private:
  Pe self_;
  PerLane<MessageQueue> queues_;
  PerLane<Offer> offers_;
};

}  // namespace mpsystem
