// Promises 4 to 6: refusals, flow control, and when a message leaves.
#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

// The workers send all that they can to a main PE that probes but never receives. Returns how many
// messages this PE had accepted once nothing more moves, or once it has passed `limit`.
std::uint64_t saturate(MPSystem& pe, Courier& courier, std::size_t size, std::uint64_t limit) {
  constexpr int quiet_rounds = 10;
  std::uint64_t accepted = 0;
  for (int quiet = 0; quiet < quiet_rounds;) {
    const std::uint64_t before = accepted;
    while (!is_main(pe) && accepted <= limit && courier.try_send(main_pe, size)) ++accepted;
    static_cast<void>(pe.probe());
    quiet = sum_over_pes(accepted - before) == 0 ? quiet + 1 : 0;
  }
  return accepted;
}

TEST_CASE("promise 4: a refused message leaves no trace, and wait tells of room") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    constexpr std::size_t size = 3 * kibibyte;
    const std::uint64_t accepted = sum_over_pes(is_main(pe) ? 0 : courier.fill(main_pe, size));
    if (is_main(pe)) {
      courier.recv(accepted + worker_count(pe));
    } else {
      do {
        CHECK(pe.wait(forever) == Event::room);
      } while (!courier.try_send(main_pe, size));
    }
    meet_probing(pe);
    CHECK_FALSE(pe.probe());
  });
}

TEST_CASE("promise 4: PEs that only send do not deadlock") {
  for (const std::size_t size : {4 * kibibyte, oversized}) {
    CAPTURE(size);
    with_couriers([size](MPSystem& pe, Courier& courier) {
      const std::uint64_t count = 3 + oversized / size;
      for (std::uint64_t sent = 0; sent < count; ++sent) courier.send(next_pe(pe), size);
      for (int sent = 0; sent < 500; ++sent) courier.send(next_pe(pe), kibibyte, system_opcode);
      pe.flush();
      CHECK_NOTHROW(courier.recv(count + 500));
    });
  }
}

TEST_CASE("promise 4: recv and wait advance pending sends") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    for (const bool waits_first : {false, true}) {
      if (is_main(pe)) {
        courier.recv(worker_count(pe));
        for (Pe to = 2; to <= pe.pe_count(); ++to) courier.send(to, 0);
      } else {
        courier.send(main_pe, oversized);
        if (waits_first) CHECK(pe.wait(forever) == Event::message);
        CHECK(courier.recv().sender == main_pe);
      }
    }
  });
}

TEST_CASE("promise 5: a reader that only probes stops its senders") {
  struct Bound {
    std::size_t size;
    std::uint64_t messages;
  };
  // Buffers of up to 8 MiB in all, or one oversized message on each side.
  for (const Bound bound : {Bound{256, 32'768}, Bound{64 * kibibyte, 128}, Bound{oversized, 2}}) {
    CAPTURE(bound.size);
    with_couriers([bound](MPSystem& pe, Courier& courier) {
      const std::uint64_t accepted = saturate(pe, courier, bound.size, bound.messages);
      CHECK(accepted <= bound.messages);
      const std::uint64_t total = sum_over_pes(accepted);
      if (is_main(pe)) courier.recv(total);
    });
  }
}

struct Burst {
  std::uint64_t count;
  std::size_t size;
  Opcode opcode;
};

void check_leaves_at_once(MPSystem& pe, Courier& courier, Pe from, Pe to, const Burst& burst) {
  for (std::uint64_t sent = 0; pe.this_pe() == from && sent < burst.count; ++sent) {
    courier.send(to, burst.size, burst.opcode);
  }
  if (pe.this_pe() == to) CHECK_NOTHROW(courier.recv(burst.count));
  meet();
  static_cast<void>(pe.probe());  // ends the burst
}

// The senders take turns. MPICH has one queue of 64 transfers for all the senders of a host, and
// keeps what overflows it until that sender calls MPI again.
TEST_CASE("promise 6: a lone message or a short burst leaves during its send") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    for (const Burst burst : {Burst{1, 0, data_opcode}, Burst{1, 2 * kibibyte, data_opcode},
                              Burst{1, kibibyte, system_opcode}, Burst{8, 64, data_opcode},
                              Burst{32, 8, data_opcode}}) {
      for (Pe from = 2; from <= pe.pe_count(); ++from) {
        check_leaves_at_once(pe, courier, from, main_pe, burst);
        check_leaves_at_once(pe, courier, from, from - 1, burst);
      }
    }
  });
}

TEST_CASE("promise 6: probe or flush advances a long burst and an oversized message") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    constexpr std::uint64_t burst = 2'000;
    for (const bool flushes : {false, true}) {
      for (const std::size_t last_size : {std::size_t{16}, oversized}) {
        if (is_main(pe)) {
          CHECK_NOTHROW(courier.recv((burst + 1) * worker_count(pe)));
        } else {
          for (std::uint64_t sent = 0; sent < burst; ++sent) courier.send(main_pe, 16);
          courier.send(main_pe, last_size);
          if (flushes) pe.flush();
        }
        flushes ? meet() : meet_probing(pe);
      }
    }
  });
}

TEST_CASE("promise 6: what fits the ring arrives with no further call by the sender") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    const JobInfo& info = pe.info();
    const bool has_ring = info.shared_memory && info.hosts[info.this_pe - 1] == info.hosts[0];
    const std::uint64_t sent = has_ring && !is_main(pe) ? courier.fill(main_pe, 500) : 0;
    const std::uint64_t total = sum_over_pes(sent);
    if (is_main(pe)) CHECK_NOTHROW(courier.recv(total));
    meet();
  });
}

}  // namespace
}  // namespace mpsystem::testing
