// sendv, loans and borrowing.
#include <algorithm>
#include <array>
#include <cstring>

#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

bool is_aligned(Bytes bytes) { return reinterpret_cast<std::uintptr_t>(bytes.data()) % 64 == 0; }

void send_filled(Loan message, std::size_t size, std::size_t mark) {
  std::memset(message.buffer().data(), static_cast<int>(mark % 256), size);
  message.send(data_opcode, size);
}

bool is_filled(const Borrowed& message, std::size_t size, std::size_t mark) {
  const std::vector expected(size, static_cast<std::byte>(mark));
  return message.payload().size() == size &&
         (size == 0 || std::memcmp(message.payload().data(), expected.data(), size) == 0);
}

void exchange_in_all_ways(MPSystem& pe, std::uint64_t seed) {
  const std::uint64_t per_pair = 4 + 200 / (pe.pe_count() * pe.pe_count());
  Random random = Random(seed).split(pe.this_pe());
  Courier courier(pe);
  courier.mix_ways(random.next());
  std::uint64_t received = 0;
  for (std::uint64_t round = 0; round < per_pair; ++round) {
    for (Pe to = 1; to <= pe.pe_count(); ++to) {
      if (random.one_in(8)) {
        courier.send(to, random.up_to(max_system_message_size), system_opcode);
      } else {
        courier.send(to, random.one_in(50) ? oversized : random.up_to(512 * kibibyte));
      }
    }
    for (; random.one_in(2) && pe.probe(); ++received) courier.recv();
  }
  CHECK_NOTHROW(courier.recv(per_pair * pe.pe_count() - received));
}

TEST_CASE("promise 2: send, sendv and loans share one order, whether received or borrowed") {
  constexpr std::uint64_t seed = 11;
  CAPTURE(seed);
  on_every_pe(courier_options(), [](MPSystem& pe) { exchange_in_all_ways(pe, seed); });
}

TEST_CASE("loans take their places in the order as they are sent, and are aligned") {
  on_every_pe([](MPSystem& pe) {
    const std::array<std::size_t, 6> sizes{0, 1, 600, 5'000, 70'000, oversized};
    std::vector<Loan> loans;
    for (const std::size_t size : sizes) {
      loans.push_back(loan(pe, next_pe(pe), size + 100));
      CHECK(loans.back().buffer().size() == size + 100);
      CHECK(is_aligned(loans.back().buffer()));
      loan(pe, next_pe(pe), size).cancel();
    }
    for (std::size_t at = sizes.size(); at-- > 0;) send_filled(std::move(loans[at]), sizes[at], at);
    for (std::size_t at = sizes.size(); at-- > 0;) {
      const Borrowed message = borrow(pe);
      CHECK(is_filled(message, sizes[at], at));
      CHECK(is_aligned(message.payload()));
    }
  });
}

TEST_CASE("promise 4: a PE that holds every loan and message that it gets blocks nothing") {
  on_every_pe(courier_options(), [](MPSystem& pe) {
    constexpr std::size_t size = 256 * kibibyte;
    const std::size_t count = pe.pe_count() <= 2 ? 160 : 20;  // the first is more than a pool
    std::vector<Loan> unsent(count);
    for (Loan& each : unsent) each = loan(pe, next_pe(pe), size);
    std::vector<Borrowed> held;
    for (std::size_t sent = 0; sent < count; ++sent) {
      if (sent == count / 2) unsent.clear();
      send_filled(loan(pe, next_pe(pe), size), size, sent);
      held.push_back(borrow(pe));
    }
    meet_probing(pe);
    Courier courier(pe);
    for (Pe to = 1; to <= pe.pe_count(); ++to) {
      courier.send(to, mebibyte);
      courier.send(to, kibibyte, system_opcode);
    }
    CHECK_NOTHROW(courier.recv(2 * std::uint64_t{pe.pe_count()}));
    for (std::size_t at = 0; at < count; ++at) CHECK(is_filled(held[at], size, at));
  });
}

TEST_CASE("promise 5: try_loan is refused when the reader is behind, and wait tells of room") {
  on_every_pe([](MPSystem& pe) {
    constexpr std::size_t size = 64 * kibibyte;
    std::uint64_t sent = 0;
    for (; !is_main(pe); ++sent) {
      Loan message = try_loan(pe, main_pe, size);
      if (!message) break;
      REQUIRE(sent < 200);
      send_filled(std::move(message), size, 7);
    }
    const std::uint64_t total = sum_over_pes(sent);
    if (!is_main(pe)) CHECK(pe.wait(forever) == Event::room);
    for (std::uint64_t read = 0; is_main(pe) && read < total; ++read) {
      CHECK(is_filled(borrow(pe), size, 7));
    }
  });
}

TEST_CASE("promise 4: sending a loan does not hide room for one that was refused") {
  on_every_pe([](MPSystem& pe) {
    const std::vector<std::byte> payload(64 * kibibyte);
    Loan earlier = is_main(pe) ? Loan() : loan(pe, main_pe, payload.size());
    std::uint64_t sent = 0;
    if (earlier) {
      while (pe.try_send(main_pe, data_opcode, payload)) ++sent;
      earlier.send(data_opcode, payload.size());
      ++sent;
    }
    const std::uint64_t total = sum_over_pes(sent);
    if (!is_main(pe)) CHECK(pe.wait(forever) == Event::room);
    for (std::uint64_t read = 0; is_main(pe) && read < total; ++read) std::ignore = borrow(pe);
  });
}

TEST_CASE("promise 6: each of many lone loans leaves as it is sent") {
  on_every_pe([](MPSystem& pe) {
    for (std::size_t count = 0; count < 40; ++count) {
      if (pe.this_pe() == 2) send_filled(loan(pe, main_pe, 8), 8, count);
      if (is_main(pe) && pe.pe_count() > 1) CHECK(is_filled(borrow(pe), 8, count));
      meet();
      static_cast<void>(pe.probe());
    }
  });
}

void check_misuse_of_loans(MPSystem& pe) {
  const Pe self = pe.this_pe();
  CHECK_THROWS_WITH(std::ignore = loan(pe, 0, 1), doctest::Contains("there is no PE 0"));
  CHECK_THROWS_WITH(std::ignore = try_loan(pe, self, max_message_size + 1),
                    doctest::Contains("limit of 1 GiB"));
  Loan message = loan(pe, self, 10);
  CHECK_THROWS_WITH(message.send(data_opcode, 11), doctest::Contains("capacity of 10"));
  CHECK_THROWS_WITH(message.send(system_opcode, 1), doctest::Contains("system opcode 200"));
  CHECK_THROWS_WITH(message.send(max_opcode + 1, 1), doctest::Contains("over the runtime's limit"));
  message.send(data_opcode, 0);
  CHECK_THROWS_WITH(message.send(data_opcode, 0), doctest::Contains("refused, sent, cancelled"));

  const std::array<std::byte, max_system_message_size> most{};
  const std::array<Bytes, 2> too_much{most, most};
  CHECK_THROWS_WITH(sendv(pe, self, system_opcode, too_much), doctest::Contains("limit of 1 KiB"));
  CHECK(borrow(pe).envelope().size == 0);
  CHECK_FALSE(pe.probe());
}

TEST_CASE("promise 11: misuse of a loan is an error, and the loan and the job go on") {
  on_every_pe(courier_options(), [](MPSystem& pe) { check_misuse_of_loans(pe); });
}

TEST_CASE("promise 10: a borrowed message outlasts quit, and loans may be held through it") {
  on_every_unstarted_pe({}, [](MPSystem& pe) {
    pe.start();
    pe.sync();
    Loan unsent = loan(pe, next_pe(pe), mebibyte);
    send_filled(loan(pe, next_pe(pe), mebibyte), mebibyte, 9);
    const Borrowed held = borrow(pe);
    meet_probing(pe);
    CHECK(pe.quit(0) == 0);
    check_frames_balance(pe);
    CHECK(is_filled(held, mebibyte, 9));
    CHECK_THROWS_WITH(unsent.send(data_opcode, 1), doctest::Contains("after quit"));
  });
}

}  // namespace
}  // namespace mpsystem::testing
