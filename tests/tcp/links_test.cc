// What having a link for each lane, and sleeping on sockets, must not spoil.
#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("a system message comes first although its sender had filled the data's socket") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    std::uint64_t waiting = 0;
    if (pe.this_pe() == 2) courier.send(main_pe, 0);
    if (is_main(pe)) courier.recv();
    meet();
    if (pe.this_pe() == 2) {
      waiting = courier.fill(main_pe, kibibyte);
      courier.send(main_pe, 0, system_opcode);
    }
    waiting = sum_over_pes(waiting);
    if (!is_main(pe)) return;
    CHECK(courier.recv().opcode == system_opcode);
    courier.recv(waiting);
  });
}

// The system message waits for its link to be made, and the data need not.
TEST_CASE("data does not pass a system message that was sent before it") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    courier.send(next_pe(pe), 0);
    courier.recv();
    meet_probing(pe);
    courier.send(next_pe(pe), 0, system_opcode);
    courier.send(next_pe(pe), 0);
    CHECK(courier.recv().opcode == system_opcode);
    CHECK(courier.recv().opcode == data_opcode);
  });
}

TEST_CASE("a large message is not passed over for ever by small ones that come one at a time") {
  with_couriers([](MPSystem& pe, Courier& courier) {
    if (pe.this_pe() == 2 || pe.this_pe() == 3) courier.send(main_pe, 0);
    if (is_main(pe)) courier.recv(2);
    meet();
    if (pe.this_pe() == 3) courier.send(main_pe, 400 * kibibyte);
    std::vector<std::byte> buffer(mebibyte);
    bool has_come = false;
    for (int round = 0; round < 100; ++round) {
      if (pe.this_pe() == 2) pe.send(main_pe, data_opcode, {});
      is_main(pe) ? meet() : meet_probing(pe);
      if (is_main(pe) && pe.recv(buffer).sender == 3) has_come = pe.recv(buffer).sender == 2;
      meet();
    }
    CHECK(has_come == is_main(pe));
  });
}

void move_to_core(int core) {
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(core), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

TEST_CASE("quit wakes a thread that is asleep on the sockets, however late that runs") {
  for (int round = 0; round < 3; ++round) {
    on_every_concurrent_pe({}, [](MPSystem& pe) {
      const int core = sched_getcpu();
      std::atomic<bool> is_asleep = false;
      const std::jthread sleeper([&] {
        move_to_core(core);
        once_asleep_in([&] { CHECK_THROWS_AS(pe.recv({}), Error); },
                       [&, thread = gettid()] {
                         const sched_param none{};
                         CHECK(sched_setscheduler(thread, SCHED_IDLE, &none) == 0);
                         is_asleep = true;
                       });
      });
      while (!is_asleep) std::this_thread::yield();
      const std::jthread rival([&](const std::stop_token& ended) {
        move_to_core(core);
        while (!ended.stop_requested()) continue;
      });
      meet();
      CHECK(pe.quit_together() == 0);
    });
  }
}

}  // namespace
}  // namespace mpsystem::testing
