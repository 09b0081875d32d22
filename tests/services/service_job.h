// Runs a test body on every PE, with a Dispatcher over a backend that the test can watch and bend.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <utility>

#include "mpsystem/services/dispatcher.h"
#include "tests/harness/harness.h"
#include "tests/services/spy.h"

namespace mpsystem::testing {

inline constexpr Opcode system_opcode = 1;
inline constexpr Opcode data_opcode = 2;

// 0, unless a run is given --rand-seed=N.
inline unsigned seed() { return doctest::getContextOptions()->rand_seed; }

// The same on every PE; split it by PE for more.
inline Random seeded(std::uint64_t purpose) { return Random(seed()).split(purpose); }

// Leaves start, sync and quit to the body.
inline void with_unstarted_services(const Conditions& conditions,
                                    const std::function<void(Dispatcher&, Spy&)>& body) {
  const Options options{.system_opcodes = {system_opcode}};
  on_every_backend(options, [&](std::unique_ptr<Backend> real) {
    auto owned = std::make_unique<Spy>(std::move(real), conditions, seeded(0));
    Spy& spy = *owned;
    Dispatcher job(engine_on(std::move(owned), options));
    body(job, spy);
  });
}

// Quits together after the body, unless the body has quit.
inline void run_to_quit(Dispatcher& job, const std::function<void()>& body) {
  job.start();
  job.sync();
  INFO("PE ", job.this_pe(), " of ", job.pe_count(), ", --rand-seed=", seed());
  body();
  job.quit_together();
  check_frames_balance(job);
}

inline void with_services(const Conditions& conditions,
                          const std::function<void(Dispatcher&, Spy&)>& body) {
  with_unstarted_services(
      conditions, [&](Dispatcher& job, Spy& spy) { run_to_quit(job, [&] { body(job, spy); }); });
}

inline void with_services(const std::function<void(Dispatcher&)>& body) {
  const Options options{.system_opcodes = {system_opcode}};
  on_every_backend(options, [&](std::unique_ptr<Backend> backend) {
    Dispatcher job(engine_on(std::move(backend), options));
    run_to_quit(job, [&] { body(job); });
  });
}

inline Pe next_pe(const MPSystem& job) { return (job.this_pe() % job.pe_count()) + 1; }

inline Pe previous_pe(const MPSystem& job) {
  return job.this_pe() == 1 ? job.pe_count() : job.this_pe() - 1;
}

}  // namespace mpsystem::testing

#define CHECK_FAILS(expression, Exception, text) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(std::string(text).c_str()), Exception)
