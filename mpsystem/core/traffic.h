#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "mpsystem/core/handshake.h"
#include "mpsystem/core/inbox.h"
#include "mpsystem/core/job.h"

namespace mpsystem {

// Sending, receiving and waiting over a PE's transports. The arguments are already checked.
class Traffic {
 public:
  Traffic(Context& context, const JobInfo& info,
          std::vector<std::unique_ptr<Transport>> transports);

  void sync();

  bool try_send(Pe to, Lane lane, Opcode opcode, Bytes payload) {
    if (refusals_.empty() && !dropping_ && routes_[to]->try_send(to, lane, opcode, payload)) {
      return true;
    }
    return try_send_again(to, lane, opcode, payload);
  }
  void send(Pe to, Lane lane, Opcode opcode, Bytes payload);
  void flush();

  [[nodiscard]] bool quiet() const { return inbox_.quiet(); }
  std::optional<Envelope> probe() {
    const Offer* const offer = look(0);
    if (offer == nullptr) return std::nullopt;
    if (offer->lane == Lane::data) probed_ = offer;
    return for_runtime(offer->envelope);
  }
  Envelope recv(Buffer into) {
    const Offer* offer = look(into.size());
    for (;; offer = nullptr) {
      if (offer == nullptr || offer->envelope.size > into.size()) offer = await_fit(offer, into);
      if (take(*offer, into.data())) return for_runtime(offer->envelope);
    }
  }
  Event wait(Duration limit, std::atomic<bool>& woken);

  // What shutdown needs.
  Handshake& handshake() { return handshake_; }
  // Drops a bounded number of arrivals. Returns whether that left none.
  bool discard_arrivals();
  [[nodiscard]] bool flushed() const;
  void stop_sending();
  [[nodiscard]] bool settled() const;
  void close() { transports_.clear(); }

 private:
  struct Refusal {
    Pe to = 0;
    Lane lane = Lane::data;
    std::size_t size = 0;
  };

  const Offer* look(std::size_t direct_capacity) {
    const Offer* const offer = inbox_.next(direct_capacity);
    return context_.signals.empty() ? offer : look_after_signals(direct_capacity);
  }
  [[nodiscard]] Envelope for_runtime(const Envelope& envelope) const {
    const bool farewell = envelope.opcode == farewell_opcode;
    return {envelope.sender, farewell ? info_.notice_opcode : envelope.opcode, envelope.size};
  }
  // The offer stays readable until the next poll.
  bool take(const Offer& offer, std::byte* into) {
    if (!inbox_.take(offer, into)) return false;
    if (offer.lane == Lane::data) probed_ = nullptr;
    if (offer.envelope.opcode == farewell_opcode) handshake_.on_farewell(offer.envelope.sender);
    return true;
  }

  const Offer* look_after_signals(std::size_t direct_capacity);
  const Offer* await_fit(const Offer* offer, Buffer into);
  bool try_send_again(Pe to, Lane lane, Opcode opcode, Bytes payload);
  [[nodiscard]] bool would_drop(Pe to) const;
  bool drop(std::size_t size);
  bool found_room();
  void take_in(const Offer& offer);
  void take_in_arrivals();
  void handle_signals();
  void post_notice(const Signal& signal);

  Context& context_;
  const JobInfo& info_;
  std::vector<std::unique_ptr<Transport>> transports_;
  Inbox inbox_;
  std::vector<Transport*> routes_;  // by PE number
  Handshake handshake_;
  std::vector<Refusal> refusals_;  // the latest for each PE and lane, until it has room
  const Offer* probed_ = nullptr;  // the data message that probe last described, until it is taken
  Signal last_notice_;
  bool dropping_ = false;  // a message to a quitting PE has been dropped
};

}  // namespace mpsystem
