#include "mpsystem/loans.h"

#include <array>
#include <new>
#include <string>

#include "mpsystem/base/block.h"
#include "mpsystem/base/causes.h"
#include "mpsystem/core/message_checks.h"
#include "mpsystem/find_extended.h"

namespace mpsystem {
namespace {

using detail::Lease;

// For a job that has the released calls only, and so has no memory to lend.
class Allocator final : public ChunkSource {
 public:
  Chunk acquire(const MPSystem& job, std::size_t size) {
    void* const memory =
        with_memory(job.this_pe(), size, [&] { return operator new(size, alignment); });
    return {*this, {static_cast<std::byte*>(memory), size}};
  }
  void take_back(Buffer memory) noexcept override { operator delete(memory.data(), alignment); }

 private:
  static constexpr std::align_val_t alignment{cache_line};
};
constinit Allocator allocator;

Lease lease_for(MPSystem& job, Pe to, std::size_t capacity, WhenFull when_full) {
  if (Extended* const ours = find_extended(job)) {
    return {ours, ours->loan_as(Layer::runtime, to, capacity, when_full), capacity};
  }
  check_data_message(job.info(), to, capacity);
  return {nullptr, allocator.acquire(job, capacity), capacity};
}

void concatenate(std::span<const Bytes> parts, std::byte* into) {
  for (const Bytes part : parts) copy_bytes(std::exchange(into, into + part.size()), part);
}

bool send_parts(MPSystem& job, Pe to, Opcode opcode, std::span<const Bytes> parts,
                WhenFull when_full) {
  const auto send = [&](Bytes payload) {
    if (when_full == WhenFull::refuse) return job.try_send(to, opcode, payload);
    job.send(to, opcode, payload);
    return true;
  };
  if (parts.size() == 1) return send(parts.front());

  std::size_t size = 0;
  for (const Bytes part : parts) {
    if (__builtin_add_overflow(size, part.size(), &size)) size = SIZE_MAX;
  }
  if (size <= max_system_message_size) {
    std::array<std::byte, max_system_message_size> payload;
    concatenate(parts, payload.data());
    return send(Bytes(payload).first(size));
  }
  Lease lease = lease_for(job, to, size, when_full);
  if (!lease) return false;
  concatenate(parts, lease.bytes().data());
  if (lease.job() == nullptr) return send(lease.bytes());
  Loan(job, to, std::move(lease)).send(opcode, size);
  return true;
}

}  // namespace

void sendv(MPSystem& job, Pe to, Opcode opcode, std::span<const Bytes> parts) {
  send_parts(job, to, opcode, parts, WhenFull::wait);
}

bool try_sendv(MPSystem& job, Pe to, Opcode opcode, std::span<const Bytes> parts) {
  return send_parts(job, to, opcode, parts, WhenFull::refuse);
}

Loan loan(MPSystem& job, Pe to, std::size_t capacity) {
  return {job, to, lease_for(job, to, capacity, WhenFull::wait)};
}

Loan try_loan(MPSystem& job, Pe to, std::size_t capacity) {
  return {job, to, lease_for(job, to, capacity, WhenFull::refuse)};
}

void Loan::send(Opcode opcode, std::size_t size) {
  if (!lease_) {
    throw Error(job_ == nullptr ? 0 : job_->this_pe(),
                "cannot send this loan: it was refused, sent, cancelled or moved from");
  }
  if (size > buffer().size()) {
    throw Error(job_->this_pe(), "cannot send " + std::to_string(size) +
                                     " bytes from a loan with a capacity of " +
                                     std::to_string(buffer().size()));
  }
  if (Extended* const ours = lease_.job()) {
    ours->send_loan_as(Layer::runtime, to_, opcode, lease_.chunk(), size, WhenFull::queue);
    return;
  }
  check_loan_opcode(job_->info(), to_, opcode, size);
  job_->send(to_, opcode, buffer().first(size));
  cancel();
}

Borrowed borrow(MPSystem& job) {
  Envelope message;
  if (Extended* const ours = find_extended(job)) {
    Chunk chunk = ours->borrow_as(Layer::runtime, message);
    return {message, {ours, std::move(chunk), message.size}};
  }
  for (std::size_t size = job.probe().value_or(Envelope{.size = max_system_message_size}).size;;) {
    Chunk chunk = allocator.acquire(job, size);
    try {
      message = job.recv({chunk.data(), size});
      return {message, {nullptr, std::move(chunk), message.size}};
    } catch (const BufferTooSmall& error) {
      size = error.message().size;
    }
  }
}

}  // namespace mpsystem
