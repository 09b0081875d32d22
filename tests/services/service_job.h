// Runs a test body on every PE, with a Dispatcher over a backend that the test can watch and bend.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <utility>

#include "mpsystem/services/dispatcher.h"
#include "tests/harness/forwarder.h"
#include "tests/harness/harness.h"
#include "tests/harness/random.h"

namespace mpsystem::testing {

inline constexpr Opcode system_opcode = 1;
inline constexpr Opcode data_opcode = 2;

// 0, unless a run is given --rand-seed=N.
inline unsigned seed() { return doctest::getContextOptions()->rand_seed; }

// The same on every PE; split it by PE for more.
inline Random seeded(std::uint64_t purpose) { return Random(seed()).split(purpose); }

struct Conditions {
  // Refuses one in this many of the messages that the backend would have taken; 0 for none.
  unsigned refusal_odds = 0;
  // Replaces the real hosts.
  std::function<std::uint32_t(Pe)> host_of{};
};

class Spy final : public Forwarder {
 public:
  Spy(MPSystem& real, Conditions conditions)
      : Forwarder(real), real_(real), conditions_(std::move(conditions)) {}

  // Every message offered to the backend, since the test last cleared it.
  std::vector<std::pair<Pe, Opcode>> offered;

  void start() override {
    real_.start();
    info_ = real_.info();
    random_ = seeded(0).split(info_.this_pe);
    for (Pe pe = 1; conditions_.host_of && pe <= info_.pe_count; ++pe) {
      info_.hosts[pe - 1] = conditions_.host_of(pe);
    }
  }
  bool try_send(Pe to, Opcode opcode, Bytes payload) override {
    offered.emplace_back(to, opcode);
    if (conditions_.refusal_odds != 0 && random_.one_in(conditions_.refusal_odds)) {
      refused_ = true;
      return false;
    }
    return real_.try_send(to, opcode, payload);
  }
  void send(Pe to, Opcode opcode, Bytes payload) override {
    offered.emplace_back(to, opcode);
    real_.send(to, opcode, payload);
  }
  Event wait(Duration limit) override {
    return std::exchange(refused_, false) ? Event::room : real_.wait(limit);
  }
  [[nodiscard]] const JobInfo& info() const override { return info_; }

 private:
  MPSystem& real_;
  Conditions conditions_;
  JobInfo info_;
  Random random_{0};
  bool refused_ = false;
};

// Leaves start, sync and quit to the body.
inline void with_unstarted_services(const Conditions& conditions,
                                    const std::function<void(Dispatcher&, Spy&)>& body) {
  on_every_unstarted_pe({.system_opcodes = {system_opcode}}, [&](MPSystem& real) {
    auto owned = std::make_unique<Spy>(real, conditions);
    Spy& spy = *owned;
    Dispatcher job(std::move(owned));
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

// Once through a Spy, which is a wrapper of the user's, and once straight on the backend.
inline void with_services(const std::function<void(Dispatcher&)>& body) {
  with_services({}, [&](Dispatcher& job, Spy& /*spy*/) { body(job); });
  on_every_dispatcher({.system_opcodes = {system_opcode}},
                      [&](Dispatcher& job) { run_to_quit(job, [&] { body(job); }); });
}

inline Pe next_pe(const MPSystem& job) { return (job.this_pe() % job.pe_count()) + 1; }

inline Pe previous_pe(const MPSystem& job) {
  return job.this_pe() == 1 ? job.pe_count() : job.this_pe() - 1;
}

}  // namespace mpsystem::testing

#define CHECK_FAILS(expression, Exception, text) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(std::string(text).c_str()), Exception)
