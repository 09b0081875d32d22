// Promise 2: senders are served in turn. BUILD also runs these on jobs of many PEs and hosts.
#include <algorithm>

#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

constexpr unsigned waiting_each = 30;
constexpr unsigned rounds_read = 4;

// An MPI may keep a message on its sender's side until both ends have called it a few times.
void let_all_arrive(MPSystem& pe) {
  pe.flush();  // a link may have yet to be made

  for (int round = 0; round < 8; ++round) meet_probing(pe);
}

void check_turns(MPSystem& pe, Courier& courier, Pe senders) {
  std::vector<unsigned> turns(pe.pe_count());
  for (unsigned read = 0; read < rounds_read * senders; ++read) ++turns[courier.recv().sender - 1];
  CHECK(std::ranges::max(turns) <= rounds_read + 1);
  courier.recv((waiting_each - rounds_read) * senders);
}

TEST_CASE("promise 2: every sender gets an equal share, wherever it is") {
  for (const Opcode opcode : {data_opcode, system_opcode}) {
    with_couriers([opcode](MPSystem& pe, Courier& courier) {
      for (unsigned sent = 0; sent < waiting_each; ++sent) courier.send(main_pe, 8, opcode);
      let_all_arrive(pe);
      if (is_main(pe)) check_turns(pe, courier, pe.pe_count());
    });
  }
}

TEST_CASE("promise 2: so does one whose messages were taken in by a waiting send") {
  if (job_size() < 3) return;
  with_couriers([](MPSystem& pe, Courier& courier) {
    const auto send_all = [&] {
      for (unsigned sent = 0; sent < waiting_each; ++sent) courier.send(main_pe, 8);
    };
    if (pe.this_pe() == 2) send_all();
    let_all_arrive(pe);
    constexpr int more_than_fits = 4;
    for (int count = 0; count < more_than_fits; ++count) {
      if (is_main(pe)) courier.send(2, oversized);
      if (pe.this_pe() == 2) courier.recv();
    }
    meet_probing(pe);
    if (pe.this_pe() > 2) send_all();
    let_all_arrive(pe);
    if (is_main(pe)) check_turns(pe, courier, worker_count(pe));
  });
}

}  // namespace
}  // namespace mpsystem::testing
