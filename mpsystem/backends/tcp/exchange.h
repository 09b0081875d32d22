#pragma once

#include <map>
#include <optional>

#include "mpsystem/base/fifo.h"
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
  // Under --survive, the memory of this PE's host.
  os::FileDescriptor take_memory() { return std::move(memory_); }
  // Readable when a value may have come.
  [[nodiscard]] const os::FileDescriptor& agent() const { return agent_; }

  // As Bootstrap's. They throw Error if the agent has gone.
  void publish(int reader, Bytes value) const;
  std::optional<Value> look_up(int writer);
  // Instead of look_up: waits for the next value, and gives it with its writer.
  std::pair<int, Value> await_any();

  // Any thread may call this. It waits for room, but an agent that has gone is not its concern.
  bool tell(std::string_view verb, std::int64_t number, std::string_view rest, int file = -1) const;

 private:
  struct Mailbox {
    Fifo<Value> whole;
    Value begun;
  };

  // Waits for a piece. Returns its writer's rank and mailbox.
  std::pair<const int, Mailbox>& take_piece();

  os::FileDescriptor agent_;
  os::FileDescriptor memory_;
  launcher::Seat seat_;
  std::map<int, Mailbox> by_writer_;
};

}  // namespace mpsystem::tcp
