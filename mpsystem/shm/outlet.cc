#include "mpsystem/shm/outlet.h"

#include "mpsystem/shm/patience.h"

namespace mpsystem::shm {

void Outlet::stream(Opcode opcode, Bytes payload, BlockPool& pool) {
  // Allocated first: once the header is out, the message must follow.
  Block overflow = ring_.fits(payload.size()) ? Block() : pool.acquire(payload.size());
  ring_.open(opcode, payload.size());
  Bytes rest = payload;
  while (!rest.empty() && keeps_up([&] { return ring_.can_stream(rest); })) {
    rest = ring_.stream(rest);
    notify();
  }
  if (rest.empty()) {
    ring_.claim_for_next(payload.size());
    if (overflow) pool.release(std::move(overflow));
    return;
  }
  overflow_ = std::move(overflow);
  copy_bytes(overflow_.data(), rest);
  rest_ = {overflow_.data(), rest.size()};
  pending_size_ = payload.size();
}

bool Outlet::advance(BlockPool& pool) {
  const std::size_t before = rest_.size();
  // At most a ringful, so that a probe stays short however fast the reader is.
  while (pending() && before - rest_.size() < ring_.capacity() && ring_.can_stream(rest_)) {
    rest_ = ring_.stream(rest_);
    notify();
  }
  if (!pending()) pool.release(std::move(overflow_));
  return rest_.size() != before;
}

std::size_t Outlet::abandon() {
  rest_ = {};
  overflow_ = {};
  return pending_size_;
}

}  // namespace mpsystem::shm
