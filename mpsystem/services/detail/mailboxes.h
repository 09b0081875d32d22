#pragma once

#include <map>
#include <string>
#include <string_view>

#include "mpsystem/base/fifo.h"
#include "mpsystem/detail/lease.h"
#include "mpsystem/error.h"
#include "mpsystem/services/detail/departures.h"
#include "mpsystem/services/values.h"
#include "mpsystem/traffic/collective_call.h"

namespace mpsystem::detail {

struct Arrival {
  Envelope envelope;
  Bytes payload;
  Lease lease;  // holds the payload, unless that was copied to the reader's buffer

  explicit operator bool() const { return envelope.sender != 0; }

  // Throws Error if the payload is too short.
  template <typename T>
  [[nodiscard]] T read_end(Pe this_pe) const {
    if (payload.size() < sizeof(T)) {
      throw Error(this_pe, "a message from PE " + std::to_string(envelope.sender) + " is damaged");
    }
    return load<T>(payload.last(sizeof(T)).data());
  }
};

// Holds the messages that come before their service asks for them, even before it exists.
struct Mailbox {
  Fifo<Arrival> messages;
  bool claimed = false;     // by its one reader
  bool wakes = false;       // its messages end the runtime's wait
  bool is_stirred = false;  // its reader has news that is not a message in it
};

// Says which service each message is for.
class Mailboxes {
 public:
  // A PE, and its incarnation.
  using Sender = std::pair<Pe, std::uint32_t>;

  Mailboxes(Pe this_pe, const Departures& departures)
      : this_pe_(this_pe), departures_(departures) {}

  Mailbox& batches() { return batches_; }
  // For the messages of all collectives, and the reports about them.
  Mailbox& collectives() { return collectives_; }
  Mailbox& termination(GroupId group) { return terminations_[group]; }
  void release_termination(GroupId group);
  Mailbox& link_test(Pe from) { return link_tests_[from]; }
  Mailbox& channel(Sender from, std::string_view name);
  void release_channel(Sender from, std::string_view name);
  // Those of its lives that have ended.
  void drop_unclaimed_channels(Pe from, const std::function<void(Arrival&)>& on_drop);

  Mailbox& for_message(const Arrival& message);

 private:
  Pe this_pe_;
  const Departures& departures_;
  Mailbox batches_;
  Mailbox collectives_;
  std::map<GroupId, Mailbox> terminations_;
  std::map<Pe, Mailbox> link_tests_;
  std::map<Sender, std::map<std::string, Mailbox, std::less<>>> channels_;
};

}  // namespace mpsystem::detail
