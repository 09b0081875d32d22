#include "mpsystem/services/active_messages.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "mpsystem/base/opcodes.h"
#include "mpsystem/services/collectives.h"
#include "tests/services/service_job.h"

namespace mpsystem::testing {
namespace {

// Hosts of 1, 2, 3, ... PEs, the last as far as the job goes.
std::uint32_t uneven_host(Pe pe) {
  std::uint32_t host = 0;
  while (pe > host + 1) pe -= ++host;
  return host;
}

void with_either_routing(const std::function<void(Dispatcher&, ActiveMessages&)>& body) {
  with_services({.refusal_odds = 4, .host_of = uneven_host}, [&](Dispatcher& job, Spy& /*spy*/) {
    for (const Routing routing : {Routing::direct, Routing::two_level}) {
      INFO("two levels: ", routing == Routing::two_level);
      ActiveMessages messages(job, routing);
      body(job, messages);
    }
  });
}

TEST_CASE("every active message arrives once, in order, with its sender's number") {
  with_either_routing([](Dispatcher& job, ActiveMessages& messages) {
    std::vector<std::uint64_t> sent(job.pe_count() + 1);
    std::vector<std::uint64_t> handled(job.pe_count() + 1);
    std::uint64_t faults = 0;
    const auto number = messages.add_handler<std::uint64_t>(
        [&](Pe from, std::uint64_t value) { faults += value == handled[from]++ ? 0U : 1U; });
    const auto bytes = messages.add_handler<Bytes>([&](Pe from, Bytes value) {
      const auto expected = static_cast<std::byte>(handled[from]++);
      faults += std::ranges::count(value, expected) == std::ssize(value) ? 0U : 1U;
    });

    Random random = seeded(3).split(job.this_pe());
    for (int burst = 0; burst < 300; ++burst) {
      const Pe to = random.below(job.pe_count()) + 1;
      for (auto count = random.up_to(1500); count > 0; --count)
        messages.send(to, number, sent[to]++);
      const std::size_t size = random.one_in(20) ? max_active_message_size : random.up_to(500);
      for (int repeat = 0; repeat < 2; ++repeat) {
        messages.send(to, bytes, std::vector(size, static_cast<std::byte>(sent[to]++)));
      }
    }
    messages.quiesce();

    CHECK(faults == 0);
    all_reduce(job, sent, op::sum);
    std::uint64_t total = 0;
    for (const std::uint64_t count : handled) total += count;
    CHECK(total == sent[job.this_pe()]);
  });
}

TEST_CASE("quiesce waits for all that handlers send, and handlers never nest") {
  with_either_routing([](Dispatcher& job, ActiveMessages& messages) {
    constexpr unsigned depth = 14;
    constexpr unsigned chain = 200;
    Random random = seeded(4).split(job.this_pe());
    std::uint64_t handled = 0;
    int running = 0;
    int most_running = 0;
    Handler<unsigned> split;
    split = messages.add_handler<unsigned>([&](Pe, unsigned left) {
      most_running = std::max(most_running, ++running);
      ++handled;
      for (int child = 0; left > 0 && child < 2; ++child) {
        messages.send(random.below(job.pe_count()) + 1, split, left - 1);
      }
      --running;
    });
    Handler<unsigned> relay;
    relay = messages.add_handler<unsigned>([&](Pe, unsigned left) {
      ++handled;
      if (left > 1) messages.send(next_pe(job), relay, left - 1);
    });

    messages.send(next_pe(job), split, depth);
    if (job.this_pe() == main_pe) messages.send(next_pe(job), relay, chain);
    messages.quiesce();
    CHECK(sum_over_pes(handled) == (((2U << depth) - 1) * job.pe_count()) + chain);
    CHECK(most_running == 1);
  });
}

TEST_CASE("quiesce handles nothing that was sent after it") {
  with_either_routing([](Dispatcher& job, ActiveMessages& messages) {
    int round = 0;
    Pe on_time = 0;
    const auto tick = messages.add_handler<int>([&](Pe, int sent_in) {
      CHECK(sent_in == round);
      ++on_time;
    });
    for (; round < 20; ++round) {
      for (Pe to = 1; to <= job.pe_count(); ++to) messages.send(to, tick, round);
      messages.poll();
      messages.quiesce();
      CHECK(std::exchange(on_time, 0) == job.pe_count());
    }
  });
}

TEST_CASE("a PE that polls gets its reply from one that is already in quiesce") {
  with_either_routing([](Dispatcher& job, ActiveMessages& messages) {
    int answer = 0;
    const auto reply = messages.add_handler<int>([&](Pe, int value) { answer = value; });
    const auto ask = messages.add_handler<int>(
        [&](Pe from, int value) { messages.send(from, reply, 2 * value); });
    if (job.this_pe() == main_pe) {
      messages.send(job.pe_count(), ask, 21);
      while (answer == 0) messages.poll();
      CHECK(answer == 42);
    }
    messages.quiesce();
  });
}

TEST_CASE("messages are batched, and two levels address one PE on each other host") {
  with_services({.host_of = uneven_host}, [](Dispatcher& job, Spy& spy) {
    ActiveMessages messages(job, Routing::two_level);
    const auto ignore = messages.add_handler<std::uint64_t>([](Pe, std::uint64_t) {});
    for (Pe to = 1; to <= job.pe_count(); ++to) {
      for (std::uint64_t count = 0; count < 3000; ++count) messages.send(to, ignore, count);
    }
    messages.quiesce();

    std::set<Pe> addressed{job.this_pe()};
    std::uint64_t batches = 0;
    for (const auto& [to, opcode] : spy.take_sent()) {
      if (opcode != opcodes::batch) continue;
      addressed.insert(to);
      ++batches;
    }
    const auto& hosts = job.info().hosts;
    const auto local_pes = std::ranges::count(hosts, uneven_host(job.this_pe()));
    CHECK(std::ssize(addressed) == local_pes + uneven_host(job.pe_count()));
    CHECK(sum_over_pes(batches) < 3000 * job.pe_count() * job.pe_count() / 20);
  });
}

TEST_CASE("active messages that are misused say how") {
  with_services([](Dispatcher& job) {
    ActiveMessages messages(job);
    CHECK_FAILS(ActiveMessages{job}, Error, "has an ActiveMessages already");
    const auto bytes = messages.add_handler<Bytes>([&](Pe, Bytes) {
      CHECK_FAILS(messages.poll(), Error, "a handler may not call poll");
      CHECK_FAILS(messages.quiesce(), Error, "a handler may not call quiesce");
      CHECK_FAILS(barrier(job), Error, "called from a handler");
      throw std::range_error("from a handler");
    });
    CHECK_FAILS(messages.send(0, bytes, {}), Error, "there is no PE 0");
    CHECK_FAILS(messages.send(job.pe_count() + 1, bytes, {}), Error, "there is no PE");
    CHECK_FAILS(messages.send(1, Handler<int>{}, 0), Error, "did not come from add_handler");
    CHECK_FAILS(messages.send(1, bytes, std::vector<std::byte>(4097)), Error, "over the limit");

    const auto poll_for_ever = [&] {
      for (;;) messages.poll();
    };
    messages.send(job.this_pe(), bytes, {});
    CHECK_FAILS(poll_for_ever(), std::range_error, "from a handler");
    CHECK_FAILS(messages.poll(), Error, "lost to an earlier exception");
    barrier(job);
  });
}

TEST_CASE("a message for a handler of another type is an error") {
  if (job_size() != 2) return;
  with_services([](Dispatcher& job) {
    ActiveMessages messages(job);
    if (job.this_pe() == 1) {
      messages.send(2, messages.add_handler<double>([](Pe, double) {}), 1.0);
      CHECK_THROWS_AS(messages.quiesce(), Interrupted);
    } else {
      static_cast<void>(messages.add_handler<char>([](Pe, char) {}));
      CHECK_FAILS(messages.quiesce(), Error, "PE 1 has a handler 1 for 8 bytes");
    }
  });
}

}  // namespace
}  // namespace mpsystem::testing
