// Runs the body of a doctest case as every PE of a job. job_tests.bzl chooses the backend, the
// layout and the number of PEs, so a case is written once.
//
//   TEST_CASE("the next PE hears from us") {
//     on_every_pe([](MPSystem& pe) {
//       pe.send(pe.this_pe() % pe.pe_count() + 1, 7, {});
//       CHECK(pe.recv({}).opcode == 7);
//     });
//   }
//
// A case may run any number of jobs. Bodies may be threads of one process or separate processes:
// they must not write to what they capture, and SUBCASE belongs outside them. A failed REQUIRE, an
// exception or a hang in a body ends the whole program, since the other PEs would wait for ever.
#pragma once

#include <cstdint>
#include <functional>

#include "mpsystem/services/dispatcher.h"

namespace mpsystem {
class Backend;
}  // namespace mpsystem

namespace mpsystem::testing {

using Body = std::function<void(MPSystem&)>;

// Calls start and sync before the body, and quit once every PE has finished it, so the body meets
// no notice. Checks that the job ends with status 0 and that its frames balance.
void on_every_pe(const Body& body);
void on_every_pe(const Options& options, const Body& body);

// Leaves start, sync and quit to the body.
void on_every_unstarted_pe(const Options& options, const Body& body);

// Leaves even the engine to the body.
using BackendBody = std::function<void(std::unique_ptr<Backend>)>;
void on_every_backend(const Options& options, const BackendBody& body);
std::unique_ptr<MPSystem> engine_on(std::unique_ptr<Backend> backend, const Options& options);

// Calls start and sync on a concurrent backend, and leaves quit to the body.
void on_every_concurrent_pe(const Options& options, const Body& body);

// The number of PEs in each job of this run.
Pe job_size();

// The rest let bodies coordinate behind the back of the backend and of MPI. Every PE must make the
// same calls in the same order.

// Returns when every PE has called it. Calls `meanwhile` over and over as it waits.
void meet(const std::function<void()>& meanwhile = {});

std::uint64_t sum_over_pes(std::uint64_t value);

// After quit: every frame that the job sent was received or drained.
void check_frames_balance(const MPSystem& pe);

}  // namespace mpsystem::testing
