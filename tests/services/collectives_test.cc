#include "mpsystem/services/collectives.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "mpsystem/base/opcodes.h"
#include "mpsystem/services/links.h"
#include "tests/services/service_job.h"

namespace mpsystem::testing {
namespace {

// In 8-byte elements: either side of the length at which arrays are cut into pieces.
constexpr std::array<std::size_t, 6> array_lengths{0, 1, 1000, 32'767, 32'768, 70'001};

std::vector<std::uint64_t> counting_from(std::uint64_t first, std::size_t length) {
  std::vector<std::uint64_t> values(length);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// Associative, and as far from commutative as can be: it joins neighbouring stretches of PEs.
struct Stretch {
  Pe first;
  Pe last;
  Pe unbroken;  // makes 12 bytes, which do not divide a piece

  friend bool operator==(const Stretch&, const Stretch&) = default;
};

Stretch join_stretches(Stretch a, Stretch b) {
  return {a.first, b.last, a.unbroken & b.unbroken & (a.last + 1 == b.first ? 1U : 0U)};
}

// The late PE takes in all that comes while it waits, so the backend holds nobody back.
void check_waits_for_late_pe(Dispatcher& job, Pe late, int calls,
                             const std::function<void()>& call) {
  const auto now = [] {
    return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  };
  if (job.this_pe() == late) job.wait(std::chrono::milliseconds(30));
  const std::uint64_t entered = now();
  for (; calls > 0; --calls) call();
  const std::uint64_t left = now();
  CHECK(left >= sum_over_pes(job.this_pe() == late ? entered : 0));
}

TEST_CASE("nobody leaves a barrier before the last PE enters it") {
  with_services([](Dispatcher& job) {
    for (Pe late = 1; late <= job.pe_count(); ++late) {
      check_waits_for_late_pe(job, late, 1, [&] { barrier(job); });
    }
  });
}

TEST_CASE("nobody runs far ahead in collectives that have a root") {
  with_services([](Dispatcher& job) {
    const Pe last = job.pe_count();
    // By bytes, by calls, and within one call. Each is a little over the 8 MiB allowed.
    for (const auto& [calls, length] : {std::pair(140, 8192U), {8300, 0U}, {1, 1'100'000U}}) {
      INFO(calls, " calls of length ", length);
      std::vector<std::uint64_t> data(length);
      check_waits_for_late_pe(job, last, calls, [&] { broadcast(job, data, main_pe); });
      check_waits_for_late_pe(job, last, calls, [&] { reduce(job, data, op::max, last); });
      if (calls == 1) continue;
      const auto share = std::span(data).first(length / last);
      const auto all = std::span(data).first(share.size() * last);
      check_waits_for_late_pe(job, last, calls, [&] { gather(job, share, all, last); });
    }
  });
}

TEST_CASE("broadcast, reduce and gather work from every root, at every length") {
  with_services([](Dispatcher& job) {
    const std::uint64_t me = job.this_pe();
    const std::uint64_t count = job.pe_count();
    for (std::size_t turn = 0; turn < std::max(count, array_lengths.size()); ++turn) {
      const auto root = static_cast<Pe>((turn % count) + 1);
      const std::size_t length = array_lengths.at(turn % array_lengths.size());
      INFO("root ", root, ", length ", length);
      const auto mine = counting_from(me * length, length);

      auto data = mine;
      broadcast(job, data, root);
      CHECK(data == counting_from(root * length, length));

      data = mine;
      reduce(job, data, op::max, root);
      CHECK(data == (me == root ? counting_from(count * length, length) : mine));

      std::vector<std::uint64_t> all(me == root ? count * length : 0);
      gather(job, mine, all, root);
      CHECK(all == counting_from(length, all.size()));
    }
  });
}

TEST_CASE("the caller's own operation gets its operands in PE order") {
  with_services([](Dispatcher& job) {
    const Stretch own{job.this_pe(), job.this_pe(), 1};
    const Stretch whole{1, job.pe_count(), 1};
    std::vector many(50'000, own);
    all_reduce(job, many, join_stretches);
    CHECK(many == std::vector(many.size(), whole));
    for (Pe root = 1; root <= job.pe_count(); ++root) {
      Stretch one = own;
      reduce(job, one, join_stretches, root);
      CHECK(one == (job.this_pe() == root ? whole : own));
    }
  });
}

std::vector<double> floats_of(Pe pe, std::size_t length) {
  Random random = seeded(2).split(pe);
  std::vector<double> values(length);
  for (double& value : values) {
    value = std::ldexp(random.below(2'000'001) / 1e6 - 1, random.below(40));
  }
  return values;
}

// The grouping of release 0.2.0, whose results must not change.
std::vector<double> sum_by_halves(Pe first, Pe count, std::size_t length) {
  if (count == 1) return floats_of(first, length);
  const Pe left = count - count / 2;
  std::vector<double> sum = sum_by_halves(first, left, length);
  std::ranges::transform(sum, sum_by_halves(first + left, count - left, length), sum.begin(),
                         std::plus());
  return sum;
}

TEST_CASE("a floating sum has the same bits on every PE, at every root, on any hosts") {
  for (const Pe hosts : {1U, 2U, 3U}) {
    with_services({.host_of = [hosts](Pe pe) { return pe % hosts; }}, [](Dispatcher& job, Spy&) {
      for (const std::size_t length : {200U, 2000U}) {
        const auto mine = floats_of(job.this_pe(), length);
        const auto expected = sum_by_halves(1, job.pe_count(), length);
        auto sum = mine;
        all_reduce(job, sum, op::sum);
        CHECK(sum == expected);
        for (Pe root = 1; root <= job.pe_count(); ++root) {
          sum = mine;
          begin_reduce(job, sum, op::sum, root).wait();
          CHECK(sum == (job.this_pe() == root ? expected : mine));
        }
      }
    });
  }
}

TEST_CASE("a collective takes a logarithmic number of messages") {
  with_services({}, [](Dispatcher& job, Spy& spy) {
    const auto depth = static_cast<std::size_t>(std::bit_width(job.pe_count() - 1));
    std::vector<int> all(job.pe_count());
    int value = 0;
    // A PE that waits for long asks why, which is not the collective's own doing.
    const auto take_sent = [&] {
      auto sent = spy.take_sent();
      std::erase_if(sent, [](const auto& each) { return !opcodes::is_collective(each.second); });
      return sent;
    };
    const auto messages_sent = [&] { return take_sent().size(); };
    barrier(job);
    CHECK(messages_sent() <= 2 * depth);
    all_reduce(job, value, op::sum);
    CHECK(messages_sent() <= 2 * depth);
    broadcast(job, value, job.pe_count());
    CHECK(messages_sent() <= depth);
    // These flow inwards, so what counts is how many reach the root.
    const auto messages_to_root = [&] {
      const auto sent = take_sent();
      CHECK(sent.size() <= 1);
      return sum_over_pes(!sent.empty() && sent[0].first == main_pe ? 1 : 0);
    };
    reduce(job, value, op::sum, main_pe);
    CHECK(messages_to_root() <= depth);
    gather(job, value, all, main_pe);
    CHECK(messages_to_root() <= depth);
  });
}

TEST_CASE("a collective that is misused says how") {
  with_services([](Dispatcher& job) {
    int value = 0;
    CHECK_FAILS(broadcast(job, value, 0), Error, "broadcast: there is no PE 0");
    CHECK_FAILS(reduce(job, value, op::sum, job.pe_count() + 1), Error, "reduce: there is no PE");
    std::vector<int> too_many(job.pe_count() + 1);
    CHECK_FAILS(gather(job, value, too_many, job.this_pe()), Error,
                "gather: the array of all shares has");
    CHECK_FAILS(all_gather(job, value, too_many), Error, "all_gather: the array of all shares has");
    CHECK_FAILS(scatter(job, too_many, value, job.this_pe()), Error,
                "scatter: the array of all shares has");
    std::vector<int> all(job.pe_count());
    CHECK_FAILS(all_to_all(job, all, all), Error, "all_to_all: the two arrays overlap");
    std::vector<std::size_t> counts(job.pe_count() + 1, 1);
    CHECK_FAILS(uneven_all_gather(job, value, all, counts), Error, " counts for ");
    counts.assign(job.pe_count(), SIZE_MAX / 2);
    CHECK_FAILS(uneven_all_gather(job, value, all, counts), Error, "the counts are too large");
    counts.assign(job.pe_count(), 1);
    CHECK_FAILS(uneven_all_gather(job, too_many, all, counts), Error, "its count says 4");
    barrier(job);  // none of those has counted as a call
  });
}

TEST_CASE("a broadcast crosses to each host once") {
  const auto host_of = [](Pe pe) { return pe % 3; };
  with_services({.host_of = host_of}, [&](Dispatcher& job, Spy& spy) {
    for (Pe root = 1; root <= job.pe_count(); ++root) {
      Pe value = job.this_pe();
      broadcast(job, value, root);
      CHECK(value == root);
      const auto crossings = std::ranges::count_if(spy.take_sent(), [&](const auto& sent) {
        return sent.second == opcodes::broadcast && host_of(sent.first) != host_of(job.this_pe());
      });
      CHECK(sum_over_pes(static_cast<std::uint64_t>(crossings)) + 1 ==
            std::min(job.pe_count(), 3U));
    }
  });
}

TEST_CASE("measure_links gives every PE the same figures for every ordered pair") {
  with_services({.host_of = [](Pe pe) { return pe <= 2 ? 0U : 1U; }}, [](Dispatcher& job, Spy&) {
    const std::vector<Link> links = measure_links(job, std::chrono::microseconds(100));
    REQUIRE(links.size() == job.pe_count() * (job.pe_count() - 1));
    const Path local = job.info().shared_memory ? Path::shared_memory : Path::within_host;
    std::pair<Pe, Pe> previous;
    double digest = 0;
    for (const Link& link : links) {
      CHECK(link.from != link.to);
      CHECK(std::exchange(previous, {link.from, link.to}) < std::pair(link.from, link.to));
      CHECK(link.path == ((link.from <= 2) == (link.to <= 2) ? local : Path::between_hosts));
      CHECK(link.latency_seconds > 0);
      CHECK(link.bytes_per_second > 0);
      digest += link.latency_seconds * link.bytes_per_second;
    }
    const auto bits = std::bit_cast<std::uint64_t>(digest);
    CHECK(sum_over_pes(bits) == bits * job.pe_count());
  });
}

TEST_CASE("a NaN wins min and max, whichever PE has it") {
  with_services([](Dispatcher& job) {
    for (Pe holder = 1; holder <= job.pe_count(); ++holder) {
      const auto reduced = [&](auto value, auto operation) {
        all_reduce(job, value, operation);
        return value;
      };
      const Pe me = job.this_pe();
      const double own = me == holder ? std::numeric_limits<double>::quiet_NaN() : me;
      CHECK(std::isnan(reduced(own, op::min)));
      CHECK(std::isnan(reduced(own, op::max)));
      CHECK(reduced(Located<double>{own, me}, op::min_located).location == holder);
      CHECK(reduced(Located<double>{own, me}, op::max_located).location == holder);

      const Located<float> all_nan{std::numeric_limits<float>::quiet_NaN(), me == holder ? 0 : me};
      CHECK(reduced(all_nan, op::min_located).location == 0);
      CHECK(reduced(all_nan, op::max_located).location == 0);
    }
  });
}

}  // namespace
}  // namespace mpsystem::testing
