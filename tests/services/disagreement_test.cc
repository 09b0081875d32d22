// PEs that make different calls get an error, and none waits for ever.
#include "mpsystem/services/collectives.h"
#include "tests/services/service_job.h"

namespace mpsystem::testing {
namespace {

// The last PE calls `odd`, and the others `usual`. One that only sends learns of that in a
// later collective. They all stay in the job, so that none is released by another's quitting.
void check_all_hear(const std::function<void(Dispatcher&)>& usual,
                    const std::function<void(Dispatcher&)>& odd,
                    const std::vector<std::string>& phrases) {
  if (job_size() == 1) return;
  with_services([&](Dispatcher& job) {
    std::string message;
    try {
      (job.this_pe() == job.pe_count() ? odd : usual)(job);
      for (;;) barrier(job);
    } catch (const Error& error) {
      message = error.what();
    }
    CAPTURE(message);
    CHECK(message.find("the PEs disagree about collective 1: ") != std::string::npos);
    for (const std::string& phrase : phrases) CHECK(message.find(phrase) != std::string::npos);
    CHECK_FAILS(barrier(job), Error, "the PEs disagree about collective 1: ");
    meet([&] { job.wait(std::chrono::milliseconds(1)); });
  });
}

std::string last_pe() { return "PE " + std::to_string(job_size()); }

auto broadcast_from(Pe root) {
  return [root](Dispatcher& job) {
    int value = 0;
    broadcast(job, value, root);
  };
}

auto sum_of(std::size_t length) {
  return [length](Dispatcher& job) {
    std::vector<int> values(length);
    all_reduce(job, values, op::sum);
  };
}

TEST_CASE("different collectives are named") {
  check_all_hear([](Dispatcher& job) { barrier(job); }, sum_of(1),
                 {" called barrier, and " + last_pe() + " called all_reduce"});
}

TEST_CASE("different roots are named, even if every PE only waits or only sends") {
  const std::string root = std::to_string(job_size());
  check_all_hear(broadcast_from(job_size()), broadcast_from(1),
                 {" called broadcast with root " + root + ", and " + last_pe() +
                  " called broadcast with root 1"});
  check_all_hear(
      broadcast_from(1), broadcast_from(job_size()),
      {" called broadcast with root 1, and " + last_pe() + " called broadcast with root " + root});
}

TEST_CASE("different sizes are named") {
  check_all_hear(sum_of(1), sum_of(2),
                 {" called all_reduce on 4 bytes, and " + last_pe() + " on 8"});
  check_all_hear(sum_of(65'536), sum_of(131'072), {last_pe() + " on 524288"});
}

TEST_CASE("so are different operations") {
  const auto reduce_with = [](auto operation) {
    return [operation](Dispatcher& job) {
      int value = 1;
      all_reduce(job, value, operation);
    };
  };
  check_all_hear(reduce_with(op::sum), reduce_with(op::logical_xor),
                 {" called all_reduce with sum, and " + last_pe() + " with logical_xor"});
  check_all_hear(reduce_with(op::max), reduce_with(std::minus<>()),
                 {" called all_reduce with max, and " + last_pe() + " with its own operation"});
}

TEST_CASE("so are shares that are not as their receiver expects") {
  const auto exchange = [](std::size_t sent, std::size_t received) {
    return [=](Dispatcher& job) {
      std::vector<std::size_t> out_counts(job.pe_count(), received);
      const std::vector<std::size_t> in_counts = out_counts;
      out_counts.front() = sent;
      const std::vector<char> out(sent + received * (job.pe_count() - 1));
      std::vector<char> in(received * job.pe_count());
      uneven_all_to_all(job, out, out_counts, in, in_counts);
    };
  };
  for (const auto& [sent, received] :
       {std::pair(1U, 2U), {100'000U, 2U}, {2U, 100'000U}, {100'001U, 100'000U}}) {
    check_all_hear(exchange(received, received), exchange(sent, received),
                   {"PE 1 and " + last_pe() + " gave different sizes to uneven_all_to_all"});
  }
}

TEST_CASE("a request that is dropped fails its group, and no other") {
  if (job_size() == 1) return;
  with_services([](Dispatcher& job) {
    const Group alone(job, std::vector{job.this_pe()});
    if (job.this_pe() == main_pe) {
      std::vector<int> all(job.pe_count());
      int value = 0;
      std::ignore = begin_gather(job, value, all, main_pe).test();
    }
    meet();
    if (job.this_pe() == main_pe) {
      CHECK_FAILS(barrier(job), Error, "an earlier collective failed midway");
    } else {
      std::vector<int> none;
      CHECK_FAILS((gather(job, 1, none, main_pe), barrier(job)), Interrupted,
                  "PE 1 has given up collective 1");
    }
    barrier(alone);
    meet([&] { job.wait(std::chrono::milliseconds(1)); });
  });
}

}  // namespace
}  // namespace mpsystem::testing
