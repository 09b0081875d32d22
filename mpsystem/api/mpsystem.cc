#include "mpsystem/mpsystem.h"

#include <algorithm>

#include "mpsystem/base/causes.h"

namespace mpsystem {

MPSystem::~MPSystem() = default;

Envelope MPSystem::recv_growing(std::vector<std::byte>& storage) {
  for (;;) {
    try {
      return recv(storage);
    } catch (const BufferTooSmall& error) {
      // At least doubling keeps this slow path rare.
      const std::size_t size = error.message().size;
      with_memory(this_pe(), size, [&] {
        storage.resize(std::max(size, std::min(2 * storage.size(), max_message_size)));
      });
    }
  }
}

}  // namespace mpsystem
