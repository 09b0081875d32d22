#include "mpsystem/loans.h"

#include <array>
#include <string>

#include "mpsystem/base/block.h"
#include "mpsystem/engine/engine.h"

namespace mpsystem {
namespace {

Loan loan_from(Engine& engine, Pe to, std::size_t capacity, WhenFull when_full) {
  Chunk chunk = engine.loan_as(Layer::runtime, to, capacity, when_full);
  return {engine.pe_if_started(), to, {engine, std::move(chunk), capacity}};
}

void concatenate(std::span<const Bytes> parts, std::byte* into) {
  for (const Bytes part : parts) copy_bytes(std::exchange(into, into + part.size()), part);
}

bool send_parts(Engine& engine, Pe to, Opcode opcode, std::span<const Bytes> parts,
                WhenFull when_full) {
  if (parts.size() == 1) return engine.send_as(Layer::runtime, to, opcode, parts[0], when_full);

  std::size_t size = 0;
  for (const Bytes part : parts) {
    if (__builtin_add_overflow(size, part.size(), &size)) size = SIZE_MAX;
  }
  if (size <= max_system_message_size) {
    std::array<std::byte, max_system_message_size> payload;
    concatenate(parts, payload.data());
    return engine.send_as(Layer::runtime, to, opcode, Bytes(payload).first(size), when_full);
  }
  Loan message = loan_from(engine, to, size, when_full);
  if (!message) return false;
  concatenate(parts, message.buffer().data());
  message.send(opcode, size);
  return true;
}

}  // namespace

void sendv(MPSystem& job, Pe to, Opcode opcode, std::span<const Bytes> parts) {
  send_parts(Engine::of(&job, "sendv"), to, opcode, parts, WhenFull::wait);
}

bool try_sendv(MPSystem& job, Pe to, Opcode opcode, std::span<const Bytes> parts) {
  return send_parts(Engine::of(&job, "try_sendv"), to, opcode, parts, WhenFull::refuse);
}

Loan loan(MPSystem& job, Pe to, std::size_t capacity) {
  return loan_from(Engine::of(&job, "loan"), to, capacity, WhenFull::wait);
}

Loan try_loan(MPSystem& job, Pe to, std::size_t capacity) {
  return loan_from(Engine::of(&job, "try_loan"), to, capacity, WhenFull::refuse);
}

void Loan::send(Opcode opcode, std::size_t size) {
  if (!lease_) {
    throw Error(from_, "cannot send this loan: it was refused, sent, cancelled or moved from");
  }
  if (size > buffer().size()) {
    throw Error(from_, "cannot send " + std::to_string(size) +
                           " bytes from a loan with a capacity of " +
                           std::to_string(buffer().size()));
  }
  lease_.engine()->send_loan_as(Layer::runtime, to_, opcode, lease_.chunk(), size, WhenFull::queue);
}

Borrowed borrow(MPSystem& job) {
  Engine& engine = Engine::of(&job, "borrow");
  Envelope message;
  Chunk chunk = engine.borrow_as(Layer::runtime, message);
  return {message, {engine, std::move(chunk), message.size}};
}

}  // namespace mpsystem
