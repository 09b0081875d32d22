#include "mpsystem/error.h"

#include <string>

namespace mpsystem {

Error::Error(Pe pe, std::string_view cause)
    : std::runtime_error("mpsystem: " + (pe == 0 ? "" : "PE " + std::to_string(pe) + ": ") +
                         std::string(cause)) {}

BufferTooSmall::BufferTooSmall(Pe pe, const Envelope& message, std::size_t capacity)
    : Error(pe, "a message of " + std::to_string(message.size) + " bytes from PE " +
                    std::to_string(message.sender) + " does not fit a buffer of " +
                    std::to_string(capacity) + " bytes"),
      message_(message) {}

}  // namespace mpsystem
