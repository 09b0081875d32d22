#include "mpsystem/shm/inlet.h"

#include <string>

#include "mpsystem/error.h"
#include "mpsystem/shm/patience.h"

namespace mpsystem::shm {

// Copies to its place in `message`, a batch at a time so that the writer gets room early.
void Inlet::read_available(std::byte* message) {
  for (std::size_t left = ring_.available(); left > 0;) {
    const std::size_t count = std::min(left, ring_.batch());
    const std::size_t done = message_.envelope.size - ring_.unread();
    read(message == nullptr ? nullptr : message + done, count);
    left -= count;
  }
}

bool Inlet::streamed_ready(Intake& intake, std::size_t direct_capacity) {
  const std::size_t size = message_.envelope.size;
  if (!assembly_) {
    if (size <= direct_capacity || ring_.available() == size) return true;
    if (ring_.fits(size)) return false;  // its writer is finishing it now
    assembly_ = intake.pool.acquire(size);
  }
  if (ring_.available() > 0) {
    read_available(assembly_.data());
    intake.context.pacing.progressed = true;
  }
  return ring_.unread() == 0;
}

bool Inlet::take_streamed(Intake& intake, std::byte* into) {
  const std::size_t size = message_.envelope.size;
  if (assembly_) {
    if (into != nullptr) copy_bytes(into, {assembly_.data(), size});
    intake.pool.release(std::move(assembly_));
    open_ = false;
    return true;
  }

  // Allocated first: bytes that have left the ring must have somewhere to go.
  Block spill = ring_.available() == size ? Block() : intake.pool.acquire(size);
  while (ring_.unread() > 0) {
    if (!keeps_up([&] { return ring_.available() > 0; })) {
      // The caller gets its buffer back, so that a stalled sender holds nobody else up.
      copy_bytes(spill.data(), {into, size - ring_.unread()});
      assembly_ = std::move(spill);
      return false;
    }
    read_available(into);
  }
  if (spill) intake.pool.release(std::move(spill));
  open_ = false;
  return true;
}

void Inlet::reject(const Intake& intake) const {
  throw Error(intake.self, "damaged frame from PE " + std::to_string(message_.envelope.sender) +
                               ": bad header in shared memory");
}

}  // namespace mpsystem::shm
