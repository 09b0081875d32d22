// Promise 10: quit, from any state and with any traffic in flight.
#include <array>

#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

// The body quits, and returns what quit returned.
void check_ending(int status, const std::function<int(MPSystem&, Courier&)>& body) {
  on_every_unstarted_pe(courier_options(), [&](MPSystem& pe) {
    pe.start();
    INFO("PE ", pe.this_pe(), " of ", pe.pe_count());
    pe.sync();
    Courier courier(pe);
    CHECK(body(pe, courier) == status);
    CHECK(pe.quit(99) == status);
    check_frames_balance(pe);
  });
}

bool is_last(const MPSystem& pe) { return pe.this_pe() == pe.pe_count(); }

int quit_when_told(MPSystem& pe, Courier& courier) {
  while (!courier.told_to_quit()) courier.recv();
  return pe.quit(0);
}

// One round of a flood in which each PE sends to every PE and reads what has come.
void flood_once(MPSystem& pe, Courier& courier, unsigned round) {
  constexpr std::array<std::size_t, 5> sizes{64, mebibyte, 0, 9 * kibibyte, 100 * kibibyte};
  for (Pe to = 1; to <= pe.pe_count(); ++to) {
    courier.send(to, sizes.at((round + to) % sizes.size()));
  }
  for (Pe read = 0; read < pe.pe_count() && !courier.told_to_quit() && pe.probe(); ++read) {
    courier.recv();
  }
}

int quit_under_flood(MPSystem& pe, Courier& courier, bool quits_first, int error) {
  for (unsigned round = 0; !courier.told_to_quit(); ++round) {
    if (quits_first && round == 7) return pe.quit(error);
    flood_once(pe, courier, round);
  }
  return pe.quit(0);
}

TEST_CASE("promise 10: the main PE quits under a flood") {
  check_ending(0, [](MPSystem& pe, Courier& courier) {
    return quit_under_flood(pe, courier, is_main(pe), 0);
  });
}

TEST_CASE("promise 10: a worker fails under a flood") {
  check_ending(7, [](MPSystem& pe, Courier& courier) {
    return quit_under_flood(pe, courier, is_last(pe), 7);
  });
}

TEST_CASE("promise 10: the notice overtakes full buffers, repeats, and lets sends through") {
  check_ending(3, [](MPSystem& pe, Courier& courier) {
    for (Pe to = 1; to <= pe.pe_count(); ++to) {
      if (to != pe.this_pe()) courier.fill(to, 64 * kibibyte);
    }
    meet();
    if (is_main(pe)) return pe.quit(3);
    for (int sent = 0; sent < 4; ++sent) courier.send(main_pe, oversized);
    while (pe.probe().value_or(Envelope{}).opcode != notice_opcode) pe.wait(forever);
    CHECK(courier.recv().sender == main_pe);
    CHECK(courier.notice().opcode == notice_opcode);
    CHECK(courier.notice().error == 3);
    while (courier.recv().opcode != notice_opcode) continue;
    pe.flush();
    return pe.quit(0);
  });
}

TEST_CASE("promise 2: a notice follows every system message that its sender had sent") {
  if (job_size() == 1) return;
  static constexpr int count = 400;
  for (const Pe from : {main_pe, job_size()}) {
    check_ending(6, [from](MPSystem& pe, Courier& courier) {
      const Pe to = from == main_pe ? pe.pe_count() : main_pe;
      meet();
      if (pe.this_pe() == from) {
        for (int sent = 0; sent < count; ++sent) courier.send(to, 0, system_opcode);
      }
      meet();
      if (pe.this_pe() == from) {
        // Nobody reads until the notice is on its way too, and quit is waiting for the answers.
        int status = 0;
        once_asleep_in([&] { status = pe.quit(6); }, [] { meet(); });
        return status;
      }
      meet();
      if (pe.this_pe() != to) return quit_when_told(pe, courier);
      int before_notice = 0;
      while (courier.recv().opcode == system_opcode) ++before_notice;
      CHECK(before_notice == count);
      return pe.quit(0);
    });
  }
}

TEST_CASE("promise 10: wait does not sleep once the ending notice has been read") {
  check_ending(3, [](MPSystem& pe, Courier& courier) {
    if (is_last(pe)) return pe.quit(3);
    while (!courier.told_to_quit()) courier.recv();
    CHECK_FALSE(pe.probe());  // so that a loop which reads all that is waiting ends
    for (const Duration limit : {forever, Duration::zero()}) {
      CHECK(pe.wait(limit) == Event::message);
      CHECK(pe.probe());
      CHECK(courier.recv().opcode == notice_opcode);
    }
    return pe.quit(0);
  });
}

TEST_CASE("promise 10: the main PE may call quit_together without sync") {
  on_every_unstarted_pe({}, [](MPSystem& pe) {
    pe.start();
    if (!is_main(pe)) pe.sync();
    CHECK(pe.quit_together() == 0);
  });
}

TEST_CASE("promise 10: the status is the error's low byte, or 1 if that is 0") {
  for (const auto& [error, status] : {std::pair{256, 1}, std::pair{-2, 254}}) {
    check_ending(status, [code = error](MPSystem& pe, Courier& courier) {
      return is_last(pe) ? pe.quit(code) : quit_when_told(pe, courier);
    });
  }
}

TEST_CASE("promise 10: the first error that the main PE saw sticks") {
  check_ending(5, [](MPSystem& pe, Courier& courier) {
    if (is_last(pe)) return pe.quit(5);
    while (!courier.told_to_quit()) courier.recv();
    CHECK(courier.notice().error == 5);
    return pe.quit(6);
  });
}

TEST_CASE("promise 10: an error after the main PE's quit(0) still fails the job") {
  if (job_size() == 1) return;
  check_ending(4, [](MPSystem& pe, Courier& courier) {
    while (!is_main(pe) && !courier.told_to_quit()) courier.recv();
    return pe.quit(is_last(pe) ? 4 : 0);
  });
}

TEST_CASE("promise 10: a worker's quit(0) delivers its data, then its notice, then discards") {
  check_ending(0, [](MPSystem& pe, Courier& courier) {
    if (!is_main(pe)) {
      courier.send(main_pe, oversized);
      courier.send(main_pe, 1);
      return pe.quit(0);
    }
    std::vector<int> arrived(pe.pe_count() + 1);
    for (Pe count = 0; count < 3 * worker_count(pe); ++count) {
      const Envelope message = courier.recv();
      CHECK((message.opcode == notice_opcode) == (++arrived.at(message.sender) == 3));
    }
    CHECK_FALSE(courier.told_to_quit());
    for (int sent = 0; sent < 4; ++sent) courier.send(pe.pe_count(), oversized);
    return pe.quit(0);
  });
}

TEST_CASE("promise 10: quit_together does not cut a last broadcast short") {
  check_ending(0, [](MPSystem& pe, Courier& courier) {
    if (is_main(pe)) {
      for (Pe to = 2; to <= pe.pe_count(); ++to) courier.send(to, oversized);
    } else {
      CHECK(courier.recv().size == oversized);
      courier.send(main_pe, oversized);  // never read
    }
    return pe.quit_together();
  });
}

TEST_CASE("promise 10: a failure ends the wait of quit_together") {
  check_ending(9, [](MPSystem& pe, Courier& courier) {
    if (is_last(pe)) return pe.quit(9);
    return is_main(pe) ? pe.quit_together() : quit_when_told(pe, courier);
  });
}

TEST_CASE("promise 10: a PE may quit while the others are in sync") {
  for (const auto& [quitter, error] : {std::pair{main_pe, 0}, {job_size(), 0}, {job_size(), 8}}) {
    on_every_unstarted_pe({}, [first = quitter, code = error](MPSystem& pe) {
      pe.start();
      if (pe.this_pe() != first) pe.sync();
      CHECK(pe.quit(pe.this_pe() == first ? code : 0) == code);
      check_frames_balance(pe);
    });
  }
}

TEST_CASE("promise 10: destroying the main PE ends the job") {
  on_every_unstarted_pe(courier_options(), [](MPSystem& pe) {
    pe.start();
    pe.sync();
    Courier courier(pe);
    if (!is_main(pe)) CHECK(quit_when_told(pe, courier) == 0);
  });
}

TEST_CASE("promise 10: quit gathers a blob from each PE, in order, even after an error") {
  check_ending(2, [](MPSystem& pe, Courier&) {
    const auto blob_of = [](Pe from) {
      return std::vector<std::byte>((from - 1) * 100 * kibibyte, static_cast<std::byte>(from));
    };
    Pe gathered = 0;
    pe.gather_at_quit({.produce = [&] { return blob_of(pe.this_pe()); },
                       .consume =
                           [&](Pe from, Bytes blob) {
                             CHECK(from == ++gathered);
                             CHECK(std::vector(blob.begin(), blob.end()) == blob_of(from));
                           }});
    const int status = pe.quit(is_last(pe) ? 2 : 0);
    CHECK(gathered == (is_main(pe) ? pe.pe_count() : 0));
    return status;
  });
}

TEST_CASE("promise 10: a gather that throws, whatever it throws, fails its own PE and no other") {
  on_every_unstarted_pe({}, [](MPSystem& pe) {
    pe.start();
    pe.sync();
    pe.gather_at_quit({.produce = [&] { return is_last(pe) ? throw 7 : std::vector<std::byte>(); },
                       .consume = [](Pe, Bytes blob) { CHECK(blob.empty()); }});
    CHECK(pe.quit(0) == (is_last(pe) ? 1 : 0));
  });
}

}  // namespace
}  // namespace mpsystem::testing
