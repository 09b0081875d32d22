// What a job costs each PE as it grows, and checks of the simulation itself.
#include "tests/simulation/simulation.h"

#include <doctest/doctest.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "tests/harness/courier.h"

namespace mpsystem::testing {
namespace {

constexpr Pe largest_job = 1'024;

struct Cost {
  std::int64_t heap = 0;
  std::int64_t peak_heap = 0;
  std::uint64_t shutdown_frames = 0;
};

std::array<Cost, largest_job + 1> costs;  // by PE number; [0] is the simulation's

void charge(void* block, int sign) {
  Cost& cost = costs[Scheduler::running()];
  cost.heap += sign * static_cast<std::int64_t>(malloc_usable_size(block));
  cost.peak_heap = std::max(cost.peak_heap, cost.heap);
}

// Each PE passes a message to the next, and all quit together.
void ring_then_quit(MPSystem& pe, const std::function<void()>& /*pause*/) {
  std::array<std::byte, kibibyte> message{};
  pe.start();
  pe.sync();
  pe.send(pe.this_pe() % pe.pe_count() + 1, data_opcode, message);
  while (pe.recv(message).opcode != data_opcode) continue;
  pe.flush();
  const std::uint64_t sent_before = pe.counters().frames_sent;
  if (pe.quit_together() != 0) throw Error(pe.this_pe(), "the job failed");
  costs[pe.this_pe()].shutdown_frames = pe.counters().frames_sent - sent_before;
}

TEST_CASE("a worker's shutdown takes two frames at any size, and an idle peer costs no buffer") {
  std::puts("  PEs | peak heap in KiB: worker, main PE | frames sent by quit: worker, main PE");
  for (const Pe pe_count : {Pe{16}, Pe{128}, largest_job}) {
    costs = {};
    Simulation{.seed = pe_count, .pe_count = pe_count}.run(ring_then_quit);
    const auto workers = std::span(costs).subspan(main_pe + 1, pe_count - 1);
    const Cost& main = costs[main_pe];
    const std::int64_t heap = std::ranges::max(workers, {}, &Cost::peak_heap).peak_heap;
    const auto frames = std::ranges::max(workers, {}, &Cost::shutdown_frames).shutdown_frames;
    std::printf("%5u | %ld, %ld | %lu, %lu\n", pe_count, heap >> 10, main.peak_heap >> 10, frames,
                main.shutdown_frames);
    CHECK(frames == 2);
    CHECK(main.shutdown_frames == pe_count - 1);
    CHECK(heap < 256 * kibibyte + 128 * pe_count);
  }
}

TEST_CASE("a seed decides the whole schedule") {
  const auto length = [](std::uint64_t seed) {
    return Simulation{.seed = seed, .pe_count = 8}.run(ring_then_quit).count();
  };
  CHECK(length(1) == length(1));
  CHECK(length(1) != length(2));
}

void system_then_data(MPSystem& pe, const std::function<void()>& /*pause*/) {
  pe.start();
  pe.sync();
  if (pe.this_pe() != main_pe) {
    pe.send(main_pe, system_opcode, {});
    pe.send(main_pe, data_opcode, {});
  } else if (pe.recv({}).opcode != system_opcode) {
    throw Error(main_pe, "the data came first");
  }
  if (pe.quit_together() != 0) throw Error(pe.this_pe(), "the job failed");
}

TEST_CASE("data never passes a system message that was sent before it") {
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    CAPTURE(seed);
    REQUIRE_NOTHROW(Simulation{.seed = seed}.run(system_then_data));
  }
}

TEST_CASE("a lost frame shows as a hang") {
  const Simulation simulation{.sabotage = Sabotage::lose_a_frame};
  CHECK_THROWS_WITH(simulation.run(ring_then_quit), doctest::Contains("the job hangs"));
}

TEST_CASE("promise 11: a damaged frame gives an error that names its sender") {
  const Simulation simulation{.sabotage = Sabotage::damage_a_frame};
  CHECK_THROWS_WITH(simulation.run(ring_then_quit), doctest::Contains("damaged frame from PE"));
}

void receive_again_after_an_error(MPSystem& pe, const std::function<void()>& /*pause*/) {
  std::vector<std::byte> message(10 * kibibyte);
  pe.start();
  pe.sync();
  if (pe.this_pe() != main_pe) {
    pe.send(main_pe, data_opcode, message);
    pe.quit(0);
    return;
  }
  CHECK_THROWS_AS(pe.recv(message), Error);
  pe.recv(message);
  throw Error(main_pe, "the message was delivered");
}

TEST_CASE("promise 11: a body of the wrong size is refused by every call, not just the first") {
  const Simulation simulation{.sabotage = Sabotage::shorten_a_body};
  CHECK_THROWS_WITH(simulation.run(receive_again_after_an_error),
                    doctest::Contains("a body differs from its announced size"));
}

}  // namespace
}  // namespace mpsystem::testing

// These replace the allocator, to charge each block to the running PE.
void* operator new(std::size_t size) {
  void* const block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  mpsystem::testing::charge(block, 1);
  return block;
}

void operator delete(void* block) noexcept {
  mpsystem::testing::charge(block, -1);
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
