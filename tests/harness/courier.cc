#include "tests/harness/courier.h"

#include <cstring>
#include <string>

#include "tests/harness/random.h"

namespace mpsystem::testing {
namespace {

constexpr std::size_t distinct_payloads = 64 * kibibyte;

// Payloads are slices of one table of noise, so making and checking them runs at memcpy speed.
Bytes payload_of(const Envelope& message, Pe to, std::uint64_t place) {
  static const std::vector<std::uint64_t> noise = [] {
    std::vector<std::uint64_t> words((Courier::largest + distinct_payloads) / sizeof(words[0]));
    Random random(0);
    for (auto& word : words) word = random.next();
    return words;
  }();
  if (message.size > Courier::largest) throw Error(to, "a message is larger than any sent");
  Random key = Random(place).split(message.sender).split(to);
  key = key.split(message.opcode).split(message.size);
  return std::as_bytes(std::span(noise)).subspan(key.below(distinct_payloads), message.size);
}

}  // namespace

Options courier_options() {
  return {.system_opcodes = {system_opcode}, .notice_opcode = notice_opcode};
}

Bytes Courier::stage(Pe to, std::size_t size, Opcode opcode) {
  const Envelope message{.sender = pe_.this_pe(), .opcode = opcode, .size = size};
  const Bytes payload = payload_of(message, to, sent_[{to, opcode == system_opcode}]);
  outgoing_.assign(payload.begin(), payload.end());
  return outgoing_;
}

void Courier::accepted(Pe to, Opcode opcode) {
  ++sent_[{to, opcode == system_opcode}];
  if (!outgoing_.empty()) std::memset(outgoing_.data(), 0, outgoing_.size());
}

void Courier::send(Pe to, std::size_t size, Opcode opcode) {
  pe_.send(to, opcode, stage(to, size, opcode));
  accepted(to, opcode);
}

bool Courier::try_send(Pe to, std::size_t size, Opcode opcode) {
  if (!pe_.try_send(to, opcode, stage(to, size, opcode))) return false;
  accepted(to, opcode);
  return true;
}

std::uint64_t Courier::fill(Pe to, std::size_t size, Opcode opcode) {
  std::uint64_t count = 0;
  while (try_send(to, size, opcode)) ++count;
  return count;
}

Envelope Courier::recv() {
  const Envelope message = pe_.recv_growing(incoming_);
  if (message.opcode == notice_opcode) {
    if (message.size != sizeof notice_) throw Error(pe_.this_pe(), "a notice has the wrong size");
    std::memcpy(&notice_, incoming_.data(), sizeof notice_);
    told_to_quit_ = told_to_quit_ || message.sender == main_pe || notice_.error != 0;
    return message;
  }
  const std::uint64_t place = received_[{message.sender, message.opcode == system_opcode}]++;
  const Bytes expected = payload_of(message, pe_.this_pe(), place);
  if (message.size != 0 && std::memcmp(expected.data(), incoming_.data(), message.size) != 0) {
    throw Error(pe_.this_pe(), "message " + std::to_string(place) + " from PE " +
                                   std::to_string(message.sender) + " (opcode " +
                                   std::to_string(message.opcode) + ", " +
                                   std::to_string(message.size) + " bytes) is not the one sent");
  }
  return message;
}

void Courier::recv(std::uint64_t count) {
  for (; count > 0; --count) recv();
}

}  // namespace mpsystem::testing
