// Promises 1 to 3: what arrives, and in which order.
#include <array>
#include <cstdlib>
#include <thread>

#include "tests/conformance/suite.h"
#include "tests/harness/random.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("the PEs agree on the shape of the job") {
  on_every_pe([](MPSystem& pe) {
    const JobInfo& info = pe.info();
    REQUIRE(info.pe_count == job_size());
    CHECK(sum_over_pes(std::uint64_t{1} << (info.this_pe - 1)) == (1ULL << info.pe_count) - 1);
    REQUIRE(info.hosts.size() == info.pe_count);
    std::uint32_t hosts_seen = 0;
    for (const std::uint32_t host : info.hosts) {
      CHECK(sum_over_pes(host) == host * info.pe_count);
      CHECK(host <= hosts_seen);
      hosts_seen = std::max(hosts_seen, host + 1);
    }
  });
}

TEST_CASE("promise 1: every PE reaches every PE, itself included, once and intact") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    const std::array<std::size_t, 8> sizes{0, 1, 0, 7, 64, 4 * kibibyte, 70'001, mebibyte + 1};
    for (const std::size_t size : sizes) {
      for (Pe to = 1; to <= pe.pe_count(); ++to) courier.send(to, size);
    }
    std::vector<std::size_t> arrived(pe.pe_count());
    for (std::size_t count = 0; count < sizes.size() * pe.pe_count(); ++count) {
      const Envelope message = courier.recv();
      CHECK(message.size == sizes.at(arrived.at(message.sender - 1)++));
    }
    meet_probing(pe);
    CHECK_FALSE(pe.probe());
  });
}

TEST_CASE("promise 1: sizes round every likely buffer size arrive intact") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    const auto pass_on = [&](std::size_t size) {
      courier.send(next_pe(pe), size);
      CHECK(courier.recv().size == size);
    };
    for (std::size_t size = 8 * kibibyte - 48; size <= 8 * kibibyte + 8; ++size) pass_on(size);
    for (std::size_t buffer = 4 * kibibyte; buffer <= 4 * mebibyte; buffer *= 2) {
      for (const std::size_t size : {buffer / 4 * 3, buffer / 4 * 3 + 1, buffer}) pass_on(size);
    }
  });
}

TEST_CASE("promise 2: order holds whatever the sizes and opcodes") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    constexpr std::uint64_t seed = 2;
    constexpr std::uint64_t per_pair = 150;
    CAPTURE(seed);
    Random random = Random(seed).split(pe.this_pe());
    std::uint64_t received = 0;
    for (std::uint64_t round = 0; round < per_pair; ++round) {
      for (Pe to = 1; to <= pe.pe_count(); ++to) {
        if (random.one_in(5)) {
          courier.send(to, random.up_to(max_system_message_size), system_opcode);
        } else {
          courier.send(to, random.up_to(256 * kibibyte), random.below(system_opcode));
        }
      }
      for (; random.one_in(2) && pe.probe(); ++received) courier.recv();
    }
    CHECK_NOTHROW(courier.recv(per_pair * pe.pe_count() - received));
  });
}

// The reader is slow, so every sender, the reader itself included, always has more waiting.
void read_slowly_from_everyone(MPSystem& pe, Courier& courier) {
  constexpr unsigned wanted = 20;
  std::vector<unsigned> heard(pe.pe_count());
  std::uint64_t total = 0;
  courier.send(main_pe, 0);
  for (Pe satisfied = 0; satisfied < pe.pe_count(); ++total) {
    REQUIRE(total < 100 * wanted * pe.pe_count() + 100'000);
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    const Pe sender = courier.recv().sender;
    if (sender == main_pe) courier.send(main_pe, 0);
    if (++heard.at(sender - 1) == wanted) ++satisfied;
  }
}

TEST_CASE("promise 2: no sender starves another") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    if (is_main(pe)) {
      read_slowly_from_everyone(pe, courier);
      meet();
    } else {
      meet([&] { courier.fill(main_pe, 2 * kibibyte); });
    }
  });
}

TEST_CASE("promise 3: a system message that has arrived comes before waiting data") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    courier.send(next_pe(pe), 10);
    while (!pe.probe()) pe.wait(forever);
    courier.send(pe.this_pe(), 10);
    courier.send(pe.this_pe(), max_system_message_size, system_opcode);
    CHECK(courier.recv().opcode == system_opcode);
    CHECK(courier.recv().opcode == data_opcode);
    CHECK(courier.recv().opcode == data_opcode);
  });
}

TEST_CASE("promise 7: a probed message still fits after a probe of a larger system message") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    std::array<std::byte, 10> small{};
    pe.send(next_pe(pe), data_opcode, small);
    while (!pe.probe()) pe.wait(forever);
    meet();
    courier.send(next_pe(pe), max_system_message_size, system_opcode);
    while (pe.probe()->opcode != system_opcode) std::this_thread::yield();
    CHECK(pe.recv(small).opcode == data_opcode);
    CHECK(courier.recv().opcode == system_opcode);
  });
}

TEST_CASE("promise 11: after BufferTooSmall, a buffer of the size that it names is enough") {
  if (job_size() < 2) return;
  on_every_pe([](MPSystem& pe) {
    std::vector<std::byte> buffer(100);
    if (pe.this_pe() == 2) pe.send(main_pe, data_opcode, Bytes(buffer).first(10));
    if (!is_main(pe)) return;
    CHECK_THROWS_AS(pe.recv({}), BufferTooSmall);
    pe.send(main_pe, data_opcode, buffer);  // its own turn comes first
    CHECK(pe.recv(Buffer(buffer).first(10)).sender == 2);
    CHECK(pe.recv(buffer).sender == main_pe);
  });
}

TEST_CASE("promise 3: a full data path does not hold up a system message") {
  for (const std::size_t size : {kibibyte, oversized}) {
    CAPTURE(size);
    with_couriers([size](MPSystem& pe, Courier& courier) {
      std::uint64_t waiting = 0;
      if (!is_main(pe)) {
        waiting = courier.fill(main_pe, size);
        CHECK(courier.try_send(main_pe, max_system_message_size, system_opcode));
      }
      waiting = sum_over_pes(waiting);
      if (is_main(pe)) {
        for (Pe heard = 0; heard < worker_count(pe); ++heard) {
          while (pe.probe().value_or(Envelope{}).opcode != system_opcode) std::this_thread::yield();
          CHECK(courier.recv().opcode == system_opcode);
        }
        CHECK_NOTHROW(courier.recv(waiting));
      }
    });
  }
}

TEST_CASE("promise 3: a sender that stalls in a large message holds nobody else up") {
  if (job_size() < 3) return;
  REQUIRE(setenv("MPSYSTEM_PROGRESS", "0", 1) == 0);  // or a helper thread would end the stall
  on_every_pe(courier_options(), [](MPSystem& pe) {
    std::vector<std::byte> large(oversized);
    // PE 2 makes no call from its send until the main PE has heard from PE 3.
    if (pe.this_pe() == 2) CHECK(pe.try_send(main_pe, data_opcode, large));
    meet();
    // PE 3 sends once recv has taken all that it can get of PE 2's message.
    bool large_came_first = false;
    const auto hear_from_pe_3 = [&] {
      // An MPI that reads the sender's memory by itself may finish the large one first.
      large_came_first = pe.recv(large).sender == 2;
      if (large_came_first) CHECK(pe.recv(large).sender == 3);
    };
    is_main(pe) ? once_asleep_in(hear_from_pe_3, [] { meet(); }) : meet();
    if (pe.this_pe() == 3) pe.send(main_pe, system_opcode, {});
    meet();
    if (pe.this_pe() == 2) pe.flush();
    if (is_main(pe) && !large_came_first) CHECK(pe.recv(large).size == oversized);
  });
  REQUIRE(unsetenv("MPSYSTEM_PROGRESS") == 0);
}

}  // namespace
}  // namespace mpsystem::testing
