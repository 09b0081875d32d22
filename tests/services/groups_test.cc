// Groups, and collectives that do not block.
#include <poll.h>

#include "mpsystem/events.h"
#include "mpsystem/services/termination.h"
#include "tests/services/random_collective.h"
#include "tests/services/service_job.h"

namespace mpsystem::testing {
namespace {

// Above the sizes at which shares are fetched, and cut into pieces.
constexpr std::size_t long_share = 70'000;

std::vector<Pe> everyone_backwards(const MPSystem& job) {
  std::vector<Pe> pes(job.pe_count());
  std::iota(pes.rbegin(), pes.rend(), main_pe);
  return pes;
}

void check_each_kind(Dispatcher& job, std::size_t longest) {
  const Group group(job, everyone_backwards(job));
  for (std::uint64_t turn = 0; turn < 2 * RandomCollective::kinds; ++turn) {
    RandomCollective call(seeded(longest).split(turn), turn, group, longest);
    INFO(call.describe());
    call.begin(group).wait();
    CHECK(call.into == call.expected);
  }
}

TEST_CASE("every collective gives the right result, with short and long shares") {
  with_services([](Dispatcher& job) {
    check_each_kind(job, 3);
    check_each_kind(job, long_share);
  });
}

TEST_CASE("so it does across hosts, with refusals, and where no share can be fetched") {
  with_services({.refusal_odds = 3, .host_of = [](Pe pe) { return pe % 3 / 2; }},
                [](Dispatcher& job, Spy& /*spy*/) { check_each_kind(job, long_share); });
}

TEST_CASE("many collectives may be under way, in groups that overlap") {
  with_services([](Dispatcher& job) {
    for (std::uint64_t round = 0; round < 4; ++round) {
      CHECK(run_overlapping_collectives(job, seeded(20).split(round), 4,
                                        round == 0 ? long_share : 300) == "");
    }
  });
}

TEST_CASE("making a group sends nothing, and one that is wrong says how") {
  with_services({}, [](Dispatcher& job, Spy& spy) {
    const Pe me = job.this_pe();
    Group group(job, everyone_backwards(job));
    CHECK(spy.take_sent().empty());
    CHECK(group.members()[group.index()] == me);

    CHECK_FAILS(Group(job, std::vector<Pe>{}), Error, "not one of the members");
    CHECK_FAILS(Group(job, std::vector{me, me}), Error, "twice");
    CHECK_FAILS(Group(job, std::vector{me, job.pe_count() + 1}), Error, "there is no PE");
    int value = 0;
    CHECK_FAILS(broadcast(Group(job, std::vector{me}), value, me + 1), Error,
                "is not a member of the group");
    const Group moved = std::move(group);
    // NOLINTBEGIN(*-use-after-move,*.Move)
    CHECK_FAILS(barrier(group), Error, "moved from");
    CHECK_FAILS(std::ignore = group.index(), Error, "moved from");
    // NOLINTEND(*-use-after-move,*.Move)
    barrier(moved);
  });
}

// Each PE begins the barrier only after the one before it has served its request.
TEST_CASE("a PE serves requests during a barrier, asleep on its descriptor") {
  with_services([](Dispatcher& job) {
    pollfd source{.fd = descriptor(job), .events = POLLIN, .revents = 0};
    const auto await_event = [&] {
      for (;;) {
        if (const Event event = job.wait(Duration::zero()); event != Event::timeout) return event;
        REQUIRE(poll(&source, 1, -1) == 1);
      }
    };
    if (job.this_pe() != main_pe) {
      job.send(previous_pe(job), data_opcode, {});
      while (job.recv({}).sender != previous_pe(job)) job.send(job.this_pe(), data_opcode, {});
    }
    bool has_served = false;
    for (Request request = begin_barrier(job); !request.test();) {
      if (await_event() != Event::message) continue;
      job.recv({});
      job.send(next_pe(job), data_opcode, {});
      has_served = true;
    }
    CHECK(has_served == (job.this_pe() != job.pe_count()));
    meet();
  });
}

TEST_CASE("a root that begins thousands of broadcasts does not run far ahead") {
  if (job_size() == 1) return;
  with_services({}, [](Dispatcher& job, Spy& spy) {
    constexpr int count = 10'000;
    std::vector<int> values(count);
    if (job.this_pe() == main_pe) std::iota(values.begin(), values.end(), 0);
    const Group pair(job, job.this_pe() <= 2 ? std::vector<Pe>{1, 2} : std::vector{job.this_pe()});
    const auto begin_all = [&] {
      std::vector<Request> requests;
      requests.reserve(count);
      for (int& value : values) requests.push_back(begin_broadcast(pair, value, main_pe));
      return requests;
    };
    std::vector<Request> requests;
    if (job.this_pe() == main_pe) requests = begin_all();
    meet([&] { std::ignore = job.probe(); });
    if (job.this_pe() == main_pe) {
      CHECK_FALSE(requests.back().test());
      CHECK(spy.take_sent().size() < count);
    }
    meet();
    if (job.this_pe() == 2) requests = begin_all();
    for (Request& request : requests) request.wait();
    if (job.this_pe() <= 2) CHECK(values.back() == count - 1);
  });
}

TEST_CASE("the main PE can quit while a worker waits for it in another group") {
  if (job_size() == 1) return;
  with_services([](Dispatcher& job) {
    int value = job.this_pe() == main_pe ? 7 : 0;
    if (job.this_pe() == 2) {
      CHECK_FAILS(barrier(Group(job, std::vector<Pe>{1, 2}, 5)), Interrupted, "PE 1 has quit");
    }
    broadcast(job, value, main_pe);
    CHECK(value == 7);
    CHECK(job.quit(0) == 0);
  });
}

TEST_CASE("a group goes on when a PE outside it quits") {
  if (job_size() < 3) return;
  with_services([](Dispatcher& job) {
    if (job.this_pe() == job.pe_count()) return;
    CHECK_FAILS(barrier(job), Interrupted, "has quit");
    const std::vector<Pe> all = everyone_backwards(job);
    Pe sum = 1;
    all_reduce(Group(job, std::span(all).subspan(1)), sum, op::sum);
    CHECK(sum == job.pe_count() - 1);
  });
}

TEST_CASE("termination is detected in a group while other PEs' messages go unread") {
  if (job_size() < 3) return;
  with_services([](Dispatcher& job) {
    const Pe outsider = job.pe_count();
    if (job.this_pe() == outsider) return barrier(job);
    const std::vector<Pe> all = everyone_backwards(job);
    Termination termination(Group(job, std::span(all).subspan(1)));
    job.send(outsider, data_opcode, {});
    Pe hops = 3 * (outsider - 1);
    const auto pass_on = [&] {
      job.send(job.this_pe() % (outsider - 1) + 1, data_opcode, std::as_bytes(std::span(&hops, 1)));
    };
    if (job.this_pe() == main_pe) pass_on();
    int served = 0;
    while (!termination.idle()) {
      if (job.wait(forever) != Event::message) continue;
      job.recv(std::as_writable_bytes(std::span(&hops, 1)));
      ++served;
      if (--hops > 0) pass_on();
    }
    CHECK(served == 3);
    barrier(job);
  });
}

}  // namespace
}  // namespace mpsystem::testing
