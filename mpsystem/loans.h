// Sending and receiving without a copy. docs/loans.md has the rules.
#pragma once

#include <span>

#include "mpsystem/detail/lease.h"
#include "mpsystem/mpsystem.h"

namespace mpsystem {

// As MPSystem::send and try_send, for one message made of several parts.
MPSYSTEM_API void sendv(MPSystem& job, Pe to, Opcode opcode, std::span<const Bytes> parts);
[[nodiscard]] MPSYSTEM_API bool try_sendv(MPSystem& job, Pe to, Opcode opcode,
                                          std::span<const Bytes> parts);

// Memory in which to build one data message. Destroying it cancels it. It must not outlive its job.
class MPSYSTEM_API Loan {
 public:
  Loan() = default;
  Loan(Pe from, Pe to, detail::Lease lease) : from_(from), to_(to), lease_(std::move(lease)) {}

  // False once it has been sent, cancelled or moved from, and after a refusal.
  explicit operator bool() const { return static_cast<bool>(lease_); }
  [[nodiscard]] Buffer buffer() const { return lease_.bytes(); }

  // Sends the first `size` bytes. It never refuses or waits. If it throws, the loan stands.
  void send(Opcode opcode, std::size_t size);
  void cancel() noexcept { lease_ = {}; }

 private:
  Pe from_ = 0;
  Pe to_ = 0;
  detail::Lease lease_;
};

// Waits for room, as send does.
[[nodiscard]] MPSYSTEM_API Loan loan(MPSystem& job, Pe to, std::size_t capacity);
// Gives an empty Loan where try_send would refuse.
[[nodiscard]] MPSYSTEM_API Loan try_loan(MPSystem& job, Pe to, std::size_t capacity);

// A message, where it lies. Destroying it returns it. It may outlast quit, but not its job.
class Borrowed {
 public:
  Borrowed() = default;
  Borrowed(const Envelope& envelope, detail::Lease lease)
      : envelope_(envelope), lease_(std::move(lease)) {}

  // False once it has been returned or moved from.
  explicit operator bool() const { return static_cast<bool>(lease_); }
  [[nodiscard]] const Envelope& envelope() const { return envelope_; }
  [[nodiscard]] Bytes payload() const { return lease_.bytes(); }

  void give_back() noexcept { lease_ = {}; }

 private:
  Envelope envelope_;
  detail::Lease lease_;
};

// Waits for the next message, as recv does.
[[nodiscard]] MPSYSTEM_API Borrowed borrow(MPSystem& job);

}  // namespace mpsystem
