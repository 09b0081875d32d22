#include "tests/harness/courier.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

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

bool Courier::hand_over(Pe to, Opcode opcode, Bytes payload, bool waits) {
  const unsigned way = mixer_ ? mixer_->below(opcode == system_opcode ? 2U : 3U) : 0;
  if (way == 2) {
    const std::size_t capacity = payload.size() + mixer_->up_to(16 * kibibyte);
    Loan message = waits ? loan(pe_, to, capacity) : try_loan(pe_, to, capacity);
    if (!message) return false;
    std::ranges::copy(payload, message.buffer().begin());
    message.send(opcode, payload.size());
  } else if (way == 1) {
    const std::size_t cut = mixer_->below(payload.size() + 1);
    const std::array parts{payload.first(cut), Bytes(), payload.subspan(cut)};
    if (!waits) return try_sendv(pe_, to, opcode, parts);
    sendv(pe_, to, opcode, parts);
  } else {
    if (!waits) return pe_.try_send(to, opcode, payload);
    pe_.send(to, opcode, payload);
  }
  return true;
}

bool Courier::offer(Pe to, std::size_t size, Opcode opcode, bool waits) {
  std::uint64_t& sent = sent_[{to, opcode == system_opcode}];
  const Bytes payload = payload_of({pe_.this_pe(), opcode, size}, to, sent);
  outgoing_.assign(payload.begin(), payload.end());
  if (!hand_over(to, opcode, outgoing_, waits)) return false;
  ++sent;
  if (!outgoing_.empty()) std::memset(outgoing_.data(), 0, outgoing_.size());
  return true;
}

void Courier::send(Pe to, std::size_t size, Opcode opcode) { offer(to, size, opcode, true); }

bool Courier::try_send(Pe to, std::size_t size, Opcode opcode) {
  return offer(to, size, opcode, false);
}

std::uint64_t Courier::fill(Pe to, std::size_t size, Opcode opcode) {
  std::uint64_t count = 0;
  while (try_send(to, size, opcode)) ++count;
  return count;
}

void Courier::check(const Envelope& message, const std::byte* payload, std::uint64_t place) const {
  const Bytes expected = payload_of(message, pe_.this_pe(), place);
  if (message.size == 0 || std::memcmp(expected.data(), payload, message.size) == 0) return;
  throw Error(pe_.this_pe(), "message " + std::to_string(place) + " from PE " +
                                 std::to_string(message.sender) + " (opcode " +
                                 std::to_string(message.opcode) + ", " +
                                 std::to_string(message.size) + " bytes) is not the one sent");
}

void Courier::hold(Held held) {
  held_.push_back(std::move(held));
  while (held_.size() > mixer_->below(12U)) {
    std::swap(held_[mixer_->below(held_.size())], held_.back());
    const auto& [message, place] = held_.back();
    check(message.envelope(), message.payload().data(), place);
    held_.pop_back();
  }
}

Envelope Courier::recv() {
  Borrowed borrowed = mixer_ && mixer_->one_in(2) ? borrow(pe_) : Borrowed();
  const Envelope message = borrowed ? borrowed.envelope() : pe_.recv_growing(incoming_);
  const std::byte* const payload = borrowed ? borrowed.payload().data() : incoming_.data();
  if (message.opcode == notice_opcode) {
    if (message.size != sizeof notice_) throw Error(pe_.this_pe(), "a notice has the wrong size");
    std::memcpy(&notice_, payload, sizeof notice_);
    told_to_quit_ = told_to_quit_ || message.sender == main_pe || notice_.error != 0;
    return message;
  }
  const std::uint64_t place = received_[{message.sender, message.opcode == system_opcode}]++;
  check(message, payload, place);
  if (borrowed) hold({std::move(borrowed), place});
  return message;
}

void Courier::recv(std::uint64_t count) {
  for (; count > 0; --count) recv();
}

}  // namespace mpsystem::testing
