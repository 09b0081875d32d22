#include "mpsystem/mpsystem.h"

#include <algorithm>

namespace mpsystem {

MPSystem::~MPSystem() = default;

Envelope MPSystem::recv_growing(std::vector<std::byte>& storage) {
  for (;;) {
    try {
      return recv(storage);
    } catch (const BufferTooSmall& error) {
      // At least doubling keeps this slow path rare.
      storage.resize(
          std::max(error.message().size, std::min(2 * storage.size(), max_message_size)));
    }
  }
}

}  // namespace mpsystem
