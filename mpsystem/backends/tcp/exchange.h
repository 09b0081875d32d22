#pragma once

#include <deque>
#include <map>
#include <optional>

#include "mpsystem/launcher/launcher.h"

namespace mpsystem::tcp {

// A PE's way to the others before it has links, and after: mprun carries values between them.
class Exchange {
 public:
  using Value = std::vector<std::byte>;

  // Without mprun, or under another backend's, the process is a job of one PE.
  Exchange();

  [[nodiscard]] bool is_launched() const { return static_cast<bool>(agent_); }
  [[nodiscard]] const launcher::Seat& seat() const { return seat_; }
  // Readable when a value may have come.
  [[nodiscard]] const os::FileDescriptor& agent() const { return agent_; }

  // As Bootstrap's. They throw Error if the agent has gone.
  void publish(int reader, Bytes value) const;
  std::optional<Value> look_up(int writer);

  // Any thread may call this. It waits for room, but an agent that has gone is not its concern.
  bool tell(std::string_view verb, std::int64_t number, std::string_view rest, int file = -1) const;

 private:
  struct Mailbox {
    std::deque<Value> whole;
    Value begun;
  };

  os::FileDescriptor agent_;
  launcher::Seat seat_;
  std::map<int, Mailbox> by_writer_;
};

}  // namespace mpsystem::tcp
