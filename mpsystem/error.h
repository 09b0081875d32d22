#pragma once

#include <stdexcept>
#include <string_view>

#include "mpsystem/types.h"

namespace mpsystem {

// what() reads "mpsystem: PE 2: the cause". A PE that has no number yet passes 0.
class MPSYSTEM_API Error : public std::runtime_error {
 public:
  Error(Pe pe, std::string_view cause);
};

// The next message is larger than the buffer given to recv. It is still there to be received.
class MPSYSTEM_API BufferTooSmall : public Error {
 public:
  BufferTooSmall(Pe pe, const Envelope& message, std::size_t capacity);

  [[nodiscard]] const Envelope& message() const { return message_; }

 private:
  Envelope message_;
};

}  // namespace mpsystem
