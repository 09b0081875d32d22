// The seam under the network protocol: MPI in a real job, a hostile network in the simulation.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "mpsystem/types.h"

namespace mpsystem::net {

// Transfers from one PE on one tag match receives in order. There is no other order.
enum class Tag : std::uint8_t {
  data,    // frames of data messages
  system,  // frames of system messages, credits and cues
  body,    // the payloads of oversized messages
  trial,   // as long as a slice, to learn whether that is sent eagerly; a frame tells of it
};

enum class Mode : std::uint8_t {
  standard,     // completing says only that the buffer is free
  synchronous,  // it completes once it has been matched
};

inline constexpr Pe any_pe = 0;

struct Completion {
  Pe sender = 0;  // these two are set for a receive only
  std::size_t size = 0;
};

// A buffer belongs to the wire from its send or receive until that completes or is cancelled.
class Wire {
 public:
  using Handle = std::uint64_t;

  Wire() = default;
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  virtual ~Wire() = default;

  virtual Handle send(Pe to, Tag tag, Bytes bytes, Mode mode) = 0;
  virtual Handle receive(Pe from, Tag tag, Buffer into) = 0;
  // Makes progress and never waits. A completed handle is spent.
  virtual std::optional<Completion> test(Handle handle) = 0;
  // For a receive that nothing will match.
  virtual void cancel(Handle handle) noexcept = 0;

  // Read for every message, so it must be cheap. It may be twice too fast or too slow.
  virtual Duration now() = 0;
};

// Owns a transfer in progress. Declare it after its buffer, so that it ends first.
class Request {
 public:
  Request() = default;
  Request(Wire& wire, Wire::Handle handle) : wire_(&wire), handle_(handle) {}
  Request(Request&& other) noexcept { *this = std::move(other); }
  Request& operator=(Request&& other) noexcept {
    std::swap(wire_, other.wire_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  // Shutdown completes every send first: cancelling one can hang.
  ~Request() {
    if (active()) wire_->cancel(handle_);
  }

  [[nodiscard]] bool active() const { return wire_ != nullptr; }

  // Only while active.
  std::optional<Completion> test() {
    const std::optional<Completion> completion = wire_->test(handle_);
    if (completion) wire_ = nullptr;
    return completion;
  }

  bool finished() { return !active() || test().has_value(); }

 private:
  Wire* wire_ = nullptr;
  Wire::Handle handle_ = 0;
};

}  // namespace mpsystem::net
