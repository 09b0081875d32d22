// What the services of one PE share. It sorts their arrivals into mailboxes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpsystem/core/message_queue.h"
#include "mpsystem/extended.h"
#include "mpsystem/services/detail/departures.h"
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

  explicit Exchange(Extended& backend);

  [[nodiscard]] Extended& backend() const { return backend_; }
  [[nodiscard]] Pe this_pe() const { return this_pe_; }
  [[nodiscard]] Pe pe_count() const { return static_cast<Pe>(collective_mailboxes_.size()); }
  [[nodiscard]] const Departures& departures() const { return departures_; }
  CollectiveState& collectives() { return collectives_; }
  Scratch& channel_scratch() { return channel_scratch_; }

  bool send(WhenFull when_full, Pe to, Opcode opcode, Bytes payload) {
    return backend_.send_as(Layer::services, when_full, to, opcode, payload);
  }

  Mailbox& batch_mailbox() { return batch_mailbox_; }
  Mailbox& collective_mailbox(Pe from) { return collective_mailboxes_[from - 1]; }
  Mailbox& channel_mailbox(Pe from, std::string_view name);
  void release_channel_mailbox(Pe from, std::string_view name);

  // Takes the next message of `mailbox`, without waiting. It is in `into` if it fits, and lost if
  // not. Other messages may pass through `into`.
  std::optional<Envelope> take(Mailbox& mailbox, Buffer into);
  // Advances queued sends, and sorts some arrivals.
  void advance();
  // Brings departures() up to date on the end of the job, and leaves data where it is.
  void look_for_notice();
  // Returns at once if anything has moved since the last wait. So a loop of "look, then wait"
  // misses nothing, whoever took a message in and wherever it went.
  void wait();
  void note_movement() { moved_ = true; }

  // Tells every other PE that this one is quitting, after all that it has sent.
  void leave();

 private:
  // Receives the message that was probed. Returns whether it is for `wanted`, and files it if not.
  bool take_in(const Envelope& message, Buffer into, const Mailbox& wanted);
  Mailbox& mailbox_for(const Envelope& message, Bytes payload);

  Extended& backend_;
  Pe this_pe_;
  Departures departures_;
  bool moved_ = false;

  Mailbox batch_mailbox_;
  std::vector<Mailbox> collective_mailboxes_;
  std::map<Pe, std::map<std::string, Mailbox, std::less<>>> channel_mailboxes_;
  CollectiveState collectives_;
  Scratch channel_scratch_;
  Scratch arrival_scratch_;
};

}  // namespace mpsystem::detail
