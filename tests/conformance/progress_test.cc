// Promise 6 where it needs the helper thread. The plain meet makes no call into the backend or MPI.
#include <thread>

#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

struct Load {
  std::uint64_t count;
  std::size_t size;
};

TEST_CASE("promise 6: what was accepted arrives with no further call") {
  for (const Load load : {Load{1, 8}, Load{1, 9'000}, Load{100, 64}, Load{40, 64 * kibibyte},
                          Load{1, mebibyte}, Load{1, Courier::largest}, Load{100'000, 500}}) {
    CAPTURE(load.size);
    with_couriers([load](MPSystem& pe, Courier& courier) {
      std::uint64_t accepted = 0;
      while (!is_main(pe) && accepted < load.count && courier.try_send(main_pe, load.size))
        ++accepted;
      const std::uint64_t total = sum_over_pes(accepted);
      if (is_main(pe)) CHECK_NOTHROW(courier.recv(total));
      meet();
    });
  }
}

TEST_CASE("promise 6: loans that had to be queued arrive with no further call") {
  on_every_pe([](MPSystem& pe) {
    std::vector<Loan> loans(is_main(pe) ? 0 : 24);
    for (Loan& each : loans) each = loan(pe, main_pe, mebibyte);
    for (Loan& each : loans) each.send(data_opcode, mebibyte);
    const std::uint64_t total = sum_over_pes(loans.size());
    for (std::uint64_t read = 0; is_main(pe) && read < total; ++read) {
      CHECK(borrow(pe).payload().size() == mebibyte);
    }
    meet();
  });
}

TEST_CASE("promise 6: a message arrives while its sender only sends to others") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    if (!is_main(pe)) CHECK(courier.try_send(main_pe, Courier::largest));
    meet();
    if (is_main(pe)) CHECK_NOTHROW(courier.recv(worker_count(pe)));
    meet([&] { courier.send(pe.this_pe(), 0); });
  });
}

TEST_CASE("the caller and the helper thread take turns") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    constexpr std::uint64_t seed = 6;
    constexpr std::uint64_t rounds = 150;
    CAPTURE(seed);
    Random random = Random(seed).split(pe.this_pe());
    courier.mix_ways(random.next());
    std::uint64_t received = 0;
    for (std::uint64_t round = 0; round < rounds; ++round) {
      const std::size_t size = random.one_in(4) ? oversized : random.up_to(mebibyte);
      if (!courier.try_send(next_pe(pe), size)) courier.send(next_pe(pe), size);
      std::this_thread::sleep_for(std::chrono::microseconds(random.below(4'000)));
      CHECK(pe.counters().messages_discarded == 0);
      for (; pe.probe(); ++received) courier.recv();
    }
    CHECK_NOTHROW(courier.recv(rounds - received));
  });
}

}  // namespace
}  // namespace mpsystem::testing
