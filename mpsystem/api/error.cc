#include "mpsystem/error.h"

#include <string>

#include "mpsystem/base/diagnostic.h"

namespace mpsystem {

Error::Error(Pe pe, std::string_view cause)
    : std::runtime_error(std::string(Diagnostic(pe).text()).append(cause)) {}

BufferTooSmall::BufferTooSmall(Pe pe, const Envelope& message, std::size_t capacity)
    : Error(pe, "a message of " + std::to_string(message.size) + " bytes from PE " +
                    std::to_string(message.sender) + " does not fit a buffer of " +
                    std::to_string(capacity) + " bytes"),
      message_(message) {}

}  // namespace mpsystem
