#pragma once

#include <list>
#include <vector>

#include "mpsystem/base/pe_set.h"
#include "mpsystem/base/rota.h"
#include "mpsystem/transports/net/flow.h"

namespace mpsystem::net {

// Everything that this PE posts: frames of messages, bodies, credits and cues.
class Sender {
 public:
  Sender(Wire& wire, Port& port, Flows& flows) : wire_(wire), port_(port), flows_(flows) {}

  bool try_send(Flow& flow, Opcode opcode, Bytes payload);
  // For an oversized message. It takes `chunk` if it says yes.
  bool try_send_body(Flow& flow, Opcode opcode, Chunk& chunk, std::size_t size);
  bool has_room(Flow& flow, std::size_t size);
  void send_cue(const Cue& cue);

  // Credits usually ride on messages going the other way. Without those, they go in batches.
  void return_credits(Flow& flow) {
    if (flow.credits_due() >= credit_batch && !stopped_) post_credits(flow);
  }

  // Ends every burst, and posts what was held back. Of what had to wait, it sees to all or a few.
  void advance(bool all) {
    ++epoch_;
    if (!idle()) advance_busy(all);
  }

  // As Transport::advance. It ends no burst.
  bool advance_unattended();

  [[nodiscard]] bool flushed() const { return busy_.empty(); }
  [[nodiscard]] std::function<bool()> flush_test(Pe to) const;
  [[nodiscard]] bool idle() const { return busy_.empty() && controls_.empty(); }
  [[nodiscard]] bool sending_bodies() const { return body_bytes_ > 0; }
  void stop();
  void survey(Survey& into) const;

 private:
  // What remains of the window is enough for a short burst.
  static constexpr std::uint8_t credit_batch = credit_window - Burst::short_length;

  struct Control {
    FrameHeader header;
    Pe confirms = 0;  // the peer, if it was sent only to learn that earlier frames have left
    Request request;
  };

  bool make_room(Flow& flow, std::size_t size);
  bool make_room_for_body(Flow& flow, std::size_t size);
  void note_busy(Flow& flow);
  void send_oversized(Flow& flow, Opcode opcode, Bytes payload);
  void announce(Flow& flow, Opcode opcode, std::size_t size);
  bool may_slice(Flow& flow, std::size_t size);
  void post_trial(Flow& flow);
  void post_slices(Flow& flow, Opcode opcode, Bytes payload);
  Body& keep_until_sent(Flow& flow, std::size_t size);
  void post_body(Flow& flow);
  bool post_frame(Flow& flow);
  FrameHeader spend_credit(Flow& flow, FrameKind kind);
  void post_credits(Flow& flow);
  void post_control(Pe to, const FrameHeader& header, Mode mode = Mode::standard);
  void note_unconfirmed(Pe peer);
  void reap_bodies(Flow& flow);
  void note_held(Flow& flow);
  void advance_busy(bool all);

  Wire& wire_;
  Port& port_;
  Flows& flows_;
  Rota<Flow*> busy_;
  std::vector<Flow*> held_;
  PeSet unconfirmed_;            // the peers with frames that no confirmation follows
  PeSet confirming_;             // the peers with a confirmation in flight
  std::list<Control> controls_;  // in flight
  std::list<Control> spare_controls_;
  std::size_t body_bytes_ = 0;  // in flight, to all peers
  std::uint64_t epoch_ = 1;
  bool stopped_ = false;
};

}  // namespace mpsystem::net
