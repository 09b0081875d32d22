#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "mpsystem/loans.h"
#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/channel.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/run_job.h"
#include "tests/process/scene.h"

namespace mpsystem::testing {
namespace {

constexpr std::size_t huge = std::size_t{256} << 20;

// Less than any allocation that depends on a large message.
void leave_little_address_space() {
  rlim_t pages = 0;
  DEMAND(std::ifstream("/proc/self/statm") >> pages);
  const rlim_t size = pages * static_cast<rlim_t>(getpagesize()) + (24 << 20);
  const rlimit limit{size, size};
  DEMAND(setrlimit(RLIMIT_AS, &limit) == 0);
}

// The main PE gets a huge message, and tries the named call before it quits.
const Scene no_memory("no_memory", [](const std::string& call) {
  const auto job = synced_job();
  std::vector<std::byte> buffer(huge);
  if (job->this_pe() != main_pe) {
    job->recv(buffer);
    job->send(main_pe, 1, buffer);
    return job->quit(0);
  }
  leave_little_address_space();
  job->send(2, 1, {});
  std::vector<std::byte> storage;
  say(failure_of([&] {
    if (call == "recv") job->recv(buffer);
    if (call == "recv_growing") job->recv_growing(storage);
    if (call == "borrow") static_cast<void>(borrow(*job));
    if (call == "send") job->send(2, 1, buffer);
    if (call == "send_to_itself") job->send(main_pe, 1, buffer);
    if (call == "loan") static_cast<void>(loan(*job, 2, huge));
  }));
  return call == "recv" ? job->quit(0) : job->quit_together();
});

const Scene no_descriptors("no_descriptors", [](const std::string& /*argument*/) {
  const auto job = synced_job();
  const rlimit limit{256, 256};
  DEMAND(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  while (dup(STDERR_FILENO) >= 0) continue;
  return job->quit_together();
});

// A fault must not take the machine with it.
constexpr std::size_t flood = std::size_t{512} << 20;

void send_flood(MPSystem& job, Pe to) {
  const std::vector<std::byte> message(100'000);
  for (std::size_t sent = 0; sent < flood; sent += message.size()) job.send(to, 1, message);
}

void flood_by(const std::string& way, Dispatcher& job) {
  if (way == "messages") return send_flood(job, main_pe);
  if (way == "channel") {
    const std::vector<std::byte> data(100'000);
    Channel out = Channel::sender(job, "unread", main_pe, Region::contiguous(data));
    for (std::size_t sent = 0; sent < flood; sent += data.size()) {
      out.start();
      out.wait();
    }
    return;
  }
  ActiveMessages messages(job);
  const auto ignore = messages.add_handler<long>([](Pe, long) {});
  for (std::size_t sent = 0; sent < flood; sent += sizeof(long)) messages.send(main_pe, ignore, 0);
}

int run_with_services(const std::function<void(Dispatcher&)>& body) {
  return run_job([](const Options&) { return make_job(); }, body);
}

const Scene in_barrier("flood_in_barrier", [](const std::string& way) {
  return run_with_services([&](Dispatcher& job) {
    if (job.this_pe() == job.pe_count()) flood_by(way, job);
    barrier(job);
  });
});

const Scene only_sending("only_sending", [](const std::string& to) {
  return run_with_services([&](Dispatcher& job) {
    send_flood(job, to == "itself" ? job.this_pe() : job.this_pe() % 2 + 1);
  });
});

// The main PE receives what has piled up, and waits again, until all has come.
const Scene recovery("flood_recovery", [](const std::string& /*argument*/) {
  const auto job = synced_job();
  constexpr std::uint64_t count = 400;
  std::vector<std::uint64_t> message(10'000);
  const Buffer bytes = std::as_writable_bytes(std::span(message));
  std::uint64_t received = 0;
  int failures = 0;
  const auto receive = [&] {
    job->recv(bytes);
    DEMAND(message.front() == received++);
  };
  for (std::uint64_t sent = 0; sent < count;) {
    message.front() = sent;
    if (failure_of([&] { job->send(main_pe, 1, bytes); }).empty()) {
      ++sent;
    } else {
      ++failures;
      while (received < sent) receive();
    }
  }
  while (received < count) receive();
  DEMAND(failures > 0);
  return job->quit(0);
});

// Returns how many messages it took.
int fill_backlog(MPSystem& job) {
  const std::vector<std::byte> message(100'000);
  int count = 0;
  while (failure_of([&] { job.send(job.this_pe(), 1, message); }).empty()) ++count;
  return count;
}

// `call` runs into the limit, and then the backlog is received.
void fail_and_recover(MPSystem& job, const std::function<void()>& call) {
  int count = fill_backlog(job);
  DEMAND(failure_of(call).find("MPSYSTEM_BACKLOG_LIMIT") != std::string::npos);
  for (std::vector<std::byte> storage; count > 0; --count) job.recv_growing(storage);
}

const Scene active_recovery("active_recovery", [](const std::string& /*argument*/) {
  return run_with_services([](Dispatcher& job) {
    ActiveMessages messages(job);
    const auto print = messages.add_handler<int>([](Pe, int value) { say(std::to_string(value)); });
    messages.send(main_pe, print, 7);
    fail_and_recover(job, [&] { messages.poll(); });
    messages.quiesce();
  });
});

const Scene channel_recovery("channel_recovery", [](const std::string& /*argument*/) {
  return run_with_services([](Dispatcher& job) {
    const std::vector<int> sent{7};
    std::vector<int> received{0};
    for (const char* const name : {"in the way", "awaited"}) {
      Channel::sender(job, name, main_pe, Region::contiguous(sent)).start();
    }
    Channel in = Channel::receiver(job, "awaited", main_pe, Region::contiguous(received));
    in.start();
    fail_and_recover(job, [&] { in.wait(); });
    in.wait();
    say(std::to_string(received.front()));
  });
});

// If the main PE sent its 1 twice, PE 2 would take the second for its part of the next sum.
const Scene collective_recovery("collective_recovery", [](const std::string& /*argument*/) {
  return run_with_services([](Dispatcher& job) {
    const auto sum_of = [&](int value) {
      all_reduce(job, value, op::sum);
      return value;
    };
    if (job.this_pe() == main_pe) {
      fail_and_recover(job, [&] { sum_of(1); });
    } else {
      job.send(main_pe, 1, {});
    }
    DEMAND(sum_of(1) == 2);
    DEMAND(sum_of(10) == 20);
  });
});

// The main PE reads nothing until all has gone, so PE 2 has no room to say that it is leaving.
const Scene flooded_in_quit("flood_in_quit", [](const std::string& /*argument*/) {
  Dispatcher job(make_job());
  job.start();
  job.sync();
  if (job.this_pe() != main_pe) {
    while (job.try_send(main_pe, 1, bytes_of("a number"))) continue;
    return job.quit(0);
  }
  const std::vector<std::byte> message(100'000);
  for (int sent = 0; sent < 200;) sent += job.try_send(2, 1, message) ? 1 : 0;
  return serve_to_the_end(job);
});

}  // namespace
}  // namespace mpsystem::testing
