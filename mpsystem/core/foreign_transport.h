#pragma once

#include "mpsystem/core/message_checks.h"
#include "mpsystem/core/peer_queues.h"
#include "mpsystem/core/transport.h"
#include "mpsystem/mpsystem.h"

namespace mpsystem {

// Somebody else's backend, seen as a transport. It reaches every PE, this one included.
class ForeignTransport final : public Transport {
 public:
  // `backend` has been started.
  ForeignTransport(MPSystem& backend, Context& context);

  [[nodiscard]] bool reaches(Pe /*pe*/) const override { return true; }
  bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, WhenFull when_full) override;
  bool has_room(Pe to, Lane lane, std::size_t size) override;
  void send_signal(const Signal& signal) override;

  const Offer* poll(Look look) override;
  bool take(Lane lane, Pe sender, std::byte* into) override;

  bool advance_unattended() override {
    wait(Duration::zero());
    return false;
  }
  [[nodiscard]] bool flushed() const override { return true; }
  void stop_sending() override {}

  // Waits in the backend, and notes the room or the wake that it reports.
  void wait(Duration limit);

 private:
  [[nodiscard]] bool is_system(Opcode opcode) const { return is_system_opcode(info_, opcode); }
  const Offer* first_held(Lane lane, Pe turn);
  // Both return false for a repeat of the notice, which they drop.
  bool hold_next(const Envelope& probed);
  bool hold(const Envelope& message, Bytes payload);

  MPSystem& backend_;
  const JobInfo& info_;
  Context& context_;
  PerLane<PeSet> refused_;  // until the backend next reports room

  // Only its payload tells what a notice means, so system messages are read at once. Data stays in
  // the backend, unless that hands it over in place of another message.
  PerLane<PeerQueues> held_;
  std::vector<std::byte> scratch_;
  std::optional<Envelope> probed_;  // data, as of the last probe
  PeSet ended_by_;
  Offer offer_;
};

}  // namespace mpsystem
