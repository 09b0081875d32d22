// A user's subclass of MPSystem, with the engine's accessor and without.
#include <doctest/doctest.h>

#include "mpsystem/events.h"
#include "mpsystem/loans.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/threads.h"
#include "tests/harness/forwarder.h"

namespace mpsystem::testing {
namespace {

struct Opaque final : Forwarder {
  using Forwarder::Forwarder;
  Engine* engine() override { return nullptr; }
};

struct Counting final : Forwarder {
  using Forwarder::Forwarder;
  void send(Pe to, Opcode opcode, Bytes payload) override {
    ++sends;
    Forwarder::send(to, opcode, payload);
  }
  int sends = 0;
};

TEST_CASE("a wrapper without the engine serves its own calls, and the others name the cure") {
  const auto real = std::move(create_threads(1).front());
  const doctest::Contains cure("must return the engine()");
  CHECK_THROWS_WITH_AS(Dispatcher(std::make_unique<Opaque>(*real)), cure, Error);
  CHECK_THROWS_WITH_AS(std::ignore = concurrent(std::make_unique<Opaque>(*real)), cure, Error);
  Opaque job(*real);
  job.start();
  job.sync();
  job.send(1, 5, {});
  CHECK_THROWS_WITH(sendv(job, 1, 5, {}), doctest::Contains("PE 1: sendv cannot work"));
  CHECK_THROWS_WITH(std::ignore = loan(job, 1, 5), cure);
  CHECK_THROWS_WITH(std::ignore = borrow(job), cure);
  CHECK_THROWS_WITH(std::ignore = descriptor(job), cure);
  CHECK_THROWS_WITH(std::ignore = flush_for(job, forever), cure);
  CHECK(job.recv({}).opcode == 5);
  CHECK(job.quit(0) == 0);
}

TEST_CASE("a wrapper under a Dispatcher sees the runtime's calls, and a gather outlives both") {
  const auto real = std::move(create_threads(1).front());
  int gathered = 0;
  {
    auto wrapper = std::make_unique<Counting>(*real);
    const Counting& counting = *wrapper;
    Dispatcher job(concurrent(std::move(wrapper)));
    job.start();
    job.sync();
    job.gather_at_quit({[] { return std::vector<std::byte>(); }, [&](Pe, Bytes) { ++gathered; }});
    job.send(1, 5, {});
    barrier(job);
    CHECK(borrow(job).envelope().opcode == 5);
    CHECK(counting.sends == 1);
  }
  CHECK(real->quit(0) == 0);
  CHECK(gathered == 1);
}

TEST_CASE("a part cannot be switched on once the job has started, or for no job") {
  const auto real = std::move(create_threads(1).front());
  real->start();
  const doctest::Contains late("out of order, after start");
  CHECK_THROWS_WITH(Dispatcher(std::make_unique<Forwarder>(*real)), late);
  CHECK_THROWS_WITH(std::ignore = concurrent(std::make_unique<Forwarder>(*real)), late);
  CHECK_THROWS_WITH(Dispatcher(nullptr), doctest::Contains("null pointer"));
  CHECK(real->quit(0) == 0);
}

}  // namespace
}  // namespace mpsystem::testing
