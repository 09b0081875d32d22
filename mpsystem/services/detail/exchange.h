// The one place that reads from the backend. It sorts arrivals into the services' mailboxes, and
// sets the runtime's own messages aside when they stand in a service's way.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpsystem/core/message_queue.h"
#include "mpsystem/services/detail/departures.h"
#include "mpsystem/services/detail/outbox.h"
#include "mpsystem/services/detail/scratch.h"
#include "mpsystem/services/dispatcher.h"

namespace mpsystem::detail {

// Holds the messages that come before their service asks for them, even before it exists.
struct Mailbox {
  MessageQueue messages;
  bool claimed = false;  // by its one reader
};

struct CollectiveState {
  std::uint64_t finished = 0;
  std::size_t unpaced = 0;  // bytes since Collective::pace last held the PEs together
  bool forbidden = false;   // inside a collective or a handler
  Scratch incoming;
  Scratch partial;
};

class Exchange {
 public:
  // Throws Error unless `job` is between sync and quit.
  static Exchange& of(Dispatcher& job);

  explicit Exchange(MPSystem& backend);

  [[nodiscard]] MPSystem& backend() const { return backend_; }
  [[nodiscard]] Pe this_pe() const { return this_pe_; }
  [[nodiscard]] Pe pe_count() const { return static_cast<Pe>(collective_mailboxes_.size()); }
  [[nodiscard]] const Departures& departures() const { return departures_; }
  Outbox& outbox() { return outbox_; }
  CollectiveState& collectives() { return collectives_; }
  Scratch& channel_scratch() { return channel_scratch_; }

  // For services.

  Mailbox& batch_mailbox() { return batch_mailbox_; }
  Mailbox& collective_mailbox(Pe from) { return collective_mailboxes_[from - 1]; }
  Mailbox& channel_mailbox(Pe from, std::string_view name);
  void release_channel_mailbox(Pe from, std::string_view name);

  // Takes the next message of `mailbox`, without waiting. It is in `into` if it fits, and lost if
  // not. Other messages may pass through `into`.
  std::optional<Envelope> take(Mailbox& mailbox, Buffer into);
  // Offers the outbox again, and sorts some arrivals.
  void advance();
  // Brings departures() up to date on the end of the job, and leaves data where it is.
  void look_for_notice();
  // Returns at once if anything has moved since the last wait. So a loop of "look, then wait"
  // misses nothing, whoever took a message in and wherever it went.
  void wait();
  void note_movement() { moved_ = true; }

  // For the runtime; each is as in MPSystem.

  bool try_send(Pe to, Opcode opcode, Bytes payload);
  std::optional<Envelope> probe();
  Envelope recv(Buffer into);
  Event wait(Duration limit);
  void flush();

  // Tells every other PE that this one is quitting, after all that it has sent.
  void say_farewell();

 private:
  // Where the message is that the runtime's last probe described.
  enum class Offer : std::uint8_t { none, backend, urgent, ordinary };

  void advance_outbox();
  void report_room();
  void repeat_notice();
  std::optional<Envelope> probe_backend();
  // Receives the message that was probed. Returns it if it is for `wanted`, and files it if not.
  std::optional<Envelope> take_in(const Envelope& next, Buffer into = {},
                                  const Mailbox* wanted = nullptr);
  Mailbox& mailbox_for(const Envelope& message, Bytes payload);
  // Returns whether the message overtakes data.
  bool note_runtime_message(const Envelope& message, Bytes payload);
  Event wait_on_backend(Duration limit);

  MPSystem& backend_;
  Pe this_pe_;
  Opcode notice_opcode_;
  std::bitset<opcode_count> system_opcodes_;
  Departures departures_;
  Outbox outbox_;
  bool moved_ = false;

  Mailbox batch_mailbox_;
  std::vector<Mailbox> collective_mailboxes_;
  std::map<Pe, std::map<std::string, Mailbox, std::less<>>> channel_mailboxes_;
  CollectiveState collectives_;
  Scratch channel_scratch_;
  Scratch arrival_scratch_;

  // What has been set aside for the runtime: messages, and events that a service's wait used up.
  MessageQueue urgent_;
  MessageQueue ordinary_;
  Offer offer_ = Offer::none;
  bool woken_ = false;
  bool refused_ = false;
  bool room_ = false;
};

}  // namespace mpsystem::detail
