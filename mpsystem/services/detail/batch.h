// The active messages that wait to go to one PE: a row of runs, each a RunHeader and its messages.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "mpsystem/services/active_messages.h"

namespace mpsystem::detail {

struct RunHeader {
  Pe pe = 0;  // the destination, or the origin once forwarded
  std::uint16_t handler = 0;
  std::uint16_t message_size = 0;
  std::uint16_t length = 0;  // in bytes, without the header
  std::uint16_t forwarded = 0;
};

struct Run {
  RunHeader header;
  Bytes messages;
};

// Takes the first run off `batch`, unless it is damaged.
std::optional<Run> take_run(Bytes& batch);

class Batch {
 public:
  // The most that the network path carries in one frame.
  static constexpr std::size_t capacity = 8000;

  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  [[nodiscard]] bool empty() const { return open_.next == storage_.data(); }
  [[nodiscard]] bool has_room_for_run(std::size_t length) const;

  // The caller appends through the result, which is the same object every time.
  OpenRun& open_run(Pe to, std::uint16_t handler, std::size_t message_size);
  void append(const Run& run);

  // Closes the open run.
  Bytes contents();
  void clear();

 private:
  void begin_run(const RunHeader& header);
  void close_run();

  std::vector<std::byte> storage_ = std::vector<std::byte>(capacity);
  OpenRun open_{.key = 0, .next = storage_.data(), .limit = storage_.data() + capacity};
  std::byte* open_header_ = nullptr;
};

}  // namespace mpsystem::detail
