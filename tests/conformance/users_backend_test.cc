// What mpsystem does round a backend that it knows by the released calls alone. These are built on
// threads, which have read their own settings before any variable is set.
#include <doctest/doctest.h>

#include <cstdlib>
#include <string>
#include <thread>

#include "mpsystem/services/dispatcher.h"
#include "mpsystem/threads.h"
#include "tests/harness/forwarder.h"

namespace mpsystem::testing {
namespace {

std::vector<std::unique_ptr<MPSystem>> unclaimed;

[[maybe_unused]] const bool registered = [] {
  register_backend("borrowed", [](const Options& /*options*/) {
    auto backend = std::move(unclaimed.front());
    unclaimed.erase(unclaimed.begin());
    return backend;
  });
  return true;
}();

struct Result {
  std::string error;
  int status = 0;
};

// Runs a job of two PEs, of which PE 2 alone has the variable.
Result on_worker_with(const char* name, const char* value) {
  unclaimed = create_threads(2);
  const auto main = create({.backend = "borrowed"});
  REQUIRE(setenv(name, value, 1) == 0);
  const auto worker = create({.backend = "borrowed"});
  REQUIRE(unsetenv(name) == 0);

  Result result;
  {
    const std::jthread main_thread([&] {
      main->start();
      main->sync();
      result.status = main->quit_together();
    });
    try {
      worker->start();
      worker->sync();
    } catch (const Error& error) {
      result.error = error.what();
    }
    worker->quit(0);
  }
  return result;
}

void check_fails(const char* name, const char* value, const std::string& cause) {
  const Result result = on_worker_with(name, value);
  CAPTURE(result.error);
  CHECK(result.error.find("PE 2: " + cause) != std::string::npos);
  CHECK(result.status == 1);
}

TEST_CASE("a registered backend's settings are checked, and a fault ends the whole job") {
  CHECK(on_worker_with("MPSYSTEM_PES", "2").status == 0);
  check_fails("MPSYSTEM_PES", "3", "the job should have 3 PEs");
  check_fails("MPSYSTEM_QUIT_TIMEOUT", "soon", "bad setting MPSYSTEM_QUIT_TIMEOUT=soon");
  check_fails("MPSYSTEM_MAIN_RANK", "2", "bad main rank 2");
  check_fails("MPSYSTEM_RING_SIZE", "8K", "PEs disagree: this one has MPSYSTEM_RING_SIZE=8192");
}

TEST_CASE("a registered backend that refuses opcodes over 239 still syncs") {
  for (auto& pe : create_threads(2)) {
    unclaimed.push_back(std::make_unique<Dispatcher>(std::move(pe)));
  }
  std::vector<std::jthread> threads(2);
  for (std::jthread& thread : threads) {
    thread = std::jthread([pe = create({.backend = "borrowed"})] {
      pe->start();
      CHECK_NOTHROW(pe->sync());
      CHECK(pe->quit_together() == 0);
    });
  }
}

TEST_CASE("a gather runs when its backend outlives the Dispatcher that was given it") {
  const auto backend = std::move(create_threads(1).front());
  int gathered = 0;
  {
    Dispatcher job(std::make_unique<Forwarder>(*backend));
    job.start();
    job.gather_at_quit({[] { return std::vector<std::byte>(); }, [&](Pe, Bytes) { ++gathered; }});
  }
  CHECK(backend->quit(0) == 0);
  CHECK(gathered == 1);
}

TEST_CASE("a backend's probe may repeat the notice") {
  struct Repeating : Forwarder {
    using Forwarder::Forwarder;
    std::optional<Envelope> probe() override {
      return Forwarder::wait(Duration::zero()) == Event::message ? Forwarder::probe()
                                                                 : std::nullopt;
    }
  };
  const auto pes = create_threads(2);
  const std::jthread main_thread([&] {
    pes[0]->start();
    pes[0]->sync();
    pes[0]->quit(0);
  });
  Dispatcher job(std::make_unique<Repeating>(*pes[1]));
  job.start();
  job.sync();
  std::vector<std::byte> notice;
  CHECK(job.recv_growing(notice).sender == main_pe);
  CHECK_FALSE(job.probe());
  CHECK(job.quit(0) == 0);
}

}  // namespace
}  // namespace mpsystem::testing
