// A reader marks an empty ring inactive and looks once more; a writer publishes a record and looks
// at the mark. If either look can pass the store before it, the record is never seen.
#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <chrono>

#include "tests/harness/harness.h"

namespace mpsystem::testing {
namespace {

// System messages, since their ring is marked inactive at the first empty poll.
constexpr Opcode first = 1;
constexpr Opcode second = 2;
constexpr Opcode last = 3;

void answer_each_pair(MPSystem& pe) {
  std::array<std::byte, 256> buffer{};
  for (Opcode opcode = first; opcode != last;) {
    opcode = pe.recv(buffer).opcode;
    if (opcode == second) pe.send(main_pe, second, {});
  }
}

// The gap between the two varies, so that the second meets every step of the reader's.
bool pair_is_answered(MPSystem& pe, std::size_t round) {
  std::array<std::byte, 256> buffer{};
  pe.send(2, first, {});
  for (std::size_t step = 0; step < round % 499; ++step) {
    std::atomic_signal_fence(std::memory_order_seq_cst);  // keeps the loop
  }
  pe.send(2, second, Bytes(buffer).first(round % buffer.size()));
  return pe.wait(std::chrono::seconds(30)) == Event::message && pe.recv(buffer).opcode == second;
}

TEST_CASE("a record that arrives as its ring is marked inactive is seen") {
  on_every_pe({.system_opcodes = {first, second, last}}, [](MPSystem& pe) {
    if (pe.this_pe() == 2) answer_each_pair(pe);
    if (pe.this_pe() != main_pe) return;
    constexpr std::size_t rounds = 20'000;
    std::size_t answered = 0;
    while (answered < rounds && pair_is_answered(pe, answered)) ++answered;
    CHECK(answered == rounds);
    pe.send(2, last, {});
  });
}

}  // namespace
}  // namespace mpsystem::testing
