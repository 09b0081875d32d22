// The helper thread answers mprun's agent, whose part this plays, whatever the PE is doing.
#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "mpsystem/backends/threads/backend.h"
#include "mpsystem/engine/engine.h"
#include "mpsystem/events.h"
#include "tests/harness/forwarding_backend.h"

namespace mpsystem::testing {
namespace {

class UnderAgent final : public ForwardingBackend {
 public:
  UnderAgent(std::unique_ptr<Backend> real, os::FileDescriptor agent)
      : ForwardingBackend(std::move(real)), agent_(std::move(agent)) {}

  os::FileDescriptor connect_to_agent() override { return std::move(agent_); }

 private:
  os::FileDescriptor agent_;
};

// PE 2 has the agent.
struct Job {
  Job() {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, launcher::socket_type, 0, ends.data()) == 0);
    agent = os::FileDescriptor(ends[0]);
    auto backends = threads::make_backends(2, {});
    main = std::make_unique<Engine>(std::move(backends[0]), Options{}, Settings{});
    worker = std::make_unique<Engine>(
        std::make_unique<UnderAgent>(std::move(backends[1]), os::FileDescriptor(ends[1])),
        Options{}, Settings{});
  }

  void await_status(const std::string& beginning, const std::string& later = "") const {
    for (std::string status;
         !status.starts_with(beginning) || status.find(later) == std::string::npos;) {
      launcher::send(agent, launcher::verb::status);
      const launcher::Packet answer = launcher::receive(agent);
      REQUIRE(answer.verb == launcher::verb::status);
      status = answer.rest;
    }
  }

  os::FileDescriptor agent;
  std::unique_ptr<MPSystem> main;
  std::unique_ptr<MPSystem> worker;
};

TEST_CASE_FIXTURE(Job, "it answers while the PE streams, computes, is blocked and quits") {
  SUBCASE("in a plain job") {}
  SUBCASE("in a concurrent job") { worker = concurrent(std::move(worker)); }
  const std::vector<std::byte> large(std::size_t{20} << 20);
  std::atomic<int> step = 0;
  const std::jthread caller([&] {
    worker->start();
    worker->sync();
    while (step == 0) {
      worker->send(2, 1, {});
      worker->recv({});
    }
    CHECK(worker->try_send(main_pe, 1, large));
    step.wait(1);
    worker->recv({});
    CHECK(worker->quit(0) == 3);
  });
  main->start();
  main->sync();
  for (int asked = 0; asked < 5; ++asked) await_status("");
  step = 1;
  await_status("computing", "unsent: ");
  std::vector<std::byte> storage;
  CHECK(main->recv_growing(storage).size == large.size());
  await_status("computing", "nothing unread or unsent");
  step = 2;
  step.notify_one();
  await_status("in recv");
  main->send(2, 1, {});
  await_status("in quit");
  CHECK(main->quit(3) == 3);
  const launcher::Packet last = launcher::receive(agent);
  CHECK(last.verb == launcher::verb::failed);
  CHECK(last.rest == "3");
}

}  // namespace
}  // namespace mpsystem::testing
