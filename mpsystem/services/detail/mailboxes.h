#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "mpsystem/base/fifo.h"
#include "mpsystem/detail/lease.h"

namespace mpsystem::detail {

struct Arrival {
  Envelope envelope;
  Bytes payload;
  Lease lease;  // holds the payload, unless that was copied to the reader's buffer

  explicit operator bool() const { return envelope.sender != 0; }
};

// Holds the messages that come before their service asks for them, even before it exists.
struct Mailbox {
  Fifo<Arrival> messages;
  bool claimed = false;  // by its one reader
  bool wakes = false;    // its messages end the runtime's wait
};

// Says which service each message is for.
class Mailboxes {
 public:
  Mailboxes(Pe this_pe, Pe pe_count) : this_pe_(this_pe), collectives_(pe_count) {}

  Mailbox& batches() { return batches_; }
  Mailbox& termination() { return termination_; }
  Mailbox& collective(Pe from) { return collectives_[from - 1]; }
  Mailbox& channel(Pe from, std::string_view name);
  void release_channel(Pe from, std::string_view name);

  // Whether any holds a message that should end the runtime's wait.
  [[nodiscard]] bool any_wakes() const {
    return (batches_.wakes && !batches_.messages.empty()) ||
           (termination_.wakes && !termination_.messages.empty());
  }

  Mailbox& for_message(const Arrival& message);

 private:
  Pe this_pe_;
  Mailbox batches_;
  Mailbox termination_;
  std::vector<Mailbox> collectives_;
  std::map<Pe, std::map<std::string, Mailbox, std::less<>>> channels_;
};

}  // namespace mpsystem::detail
