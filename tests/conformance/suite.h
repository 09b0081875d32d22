// What the files of the conformance suite share. Where a case needs senders and a receiver, the
// workers send to the main PE, so one job on two hosts tries both the near and the far path.
#pragma once

#include <doctest/doctest.h>

#include <chrono>
#include <ctime>

#include "tests/harness/courier.h"
#include "tests/harness/harness.h"

namespace mpsystem::testing {

// Larger than any ring or frame.
inline constexpr std::size_t oversized = 5 * mebibyte;

using CourierBody = std::function<void(MPSystem&, Courier&)>;

inline void with_couriers(const CourierBody& body) {
  on_every_pe(courier_options(), [&](MPSystem& pe) {
    Courier courier(pe);
    body(pe, courier);
  });
}

inline bool is_main(const MPSystem& pe) { return pe.this_pe() == main_pe; }
inline Pe worker_count(const MPSystem& pe) { return pe.pe_count() - 1; }
inline Pe next_pe(const MPSystem& pe) { return pe.this_pe() % pe.pe_count() + 1; }

// As meet, but pending sends go on. The plain meet makes no call into the backend or MPI.
inline void meet_probing(MPSystem& pe) {
  meet([&] { static_cast<void>(pe.probe()); });
}

// Unlike the time on the wall, this does not depend on what else the machine is doing.
inline Duration thread_cpu_time() {
  timespec now{};
  REQUIRE(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

}  // namespace mpsystem::testing
