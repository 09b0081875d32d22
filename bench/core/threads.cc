// threads WORK SIZE COUNT: the workloads of concurrent jobs. It prints one figure.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <thread>

#include "mpsystem/events.h"

namespace {

using namespace mpsystem;
using Clock = std::chrono::steady_clock;

constexpr Opcode data_opcode = 1;
constexpr Opcode last_opcode = 2;

double seconds_since(Clock::time_point began) {
  return std::chrono::duration<double>(Clock::now() - began).count();
}

// Millions of messages a second, from `threads` threads of PE 1 to one of PE 2.
double rate(MPSystem& job, std::size_t threads, std::size_t size, std::size_t count) {
  std::vector<std::byte> buffer(size);
  const std::size_t each = count / threads;
  double seconds = 0;
  for (int pass = 0; pass < 2; ++pass) {  // the first warms up
    const Clock::time_point began = Clock::now();
    if (job.this_pe() == main_pe) {
      std::vector<std::jthread> senders(threads);
      for (std::jthread& sender : senders) {
        sender = std::jthread([&] {
          for (std::size_t sent = 0; sent < each; ++sent) job.send(2, data_opcode, buffer);
        });
      }
      senders.clear();
      job.recv({});
    } else {
      for (std::size_t left = each * threads; left > 0; --left) job.recv(buffer);
      job.send(main_pe, last_opcode, {});
    }
    seconds = seconds_since(began);
  }
  return 1e-6 * static_cast<double>(each * threads) / seconds;
}

// The milliseconds of the slowest try_send of a byte to PE 3, while another thread sends to PE 2.
double beside_copy(MPSystem& job, std::size_t size, std::size_t count) {
  std::vector<std::byte> buffer(job.this_pe() == 3 ? 1 : size, std::byte{1});
  if (job.this_pe() != main_pe) {
    if (job.this_pe() == 3) std::this_thread::sleep_for(std::chrono::seconds(count));
    while (job.recv(buffer).opcode == data_opcode) continue;
    return 0;
  }
  std::atomic<bool> sent = false;
  const std::jthread sender([&] {
    for (std::size_t left = count; left > 0; --left) job.send(2, data_opcode, buffer);
    job.flush();
    sent = true;
  });
  double slowest = 0;
  for (; !sent; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    const Clock::time_point began = Clock::now();
    if (!job.try_send(3, data_opcode, Bytes(buffer).first(1))) std::abort();
    slowest = std::max(slowest, 1e3 * seconds_since(began));
  }
  for (const Pe to : {2U, 3U}) job.send(to, last_opcode, {});
  return slowest;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::size_t> threads = {
      {"threads_none", 1}, {"threads_one", 1}, {"threads_eight", 8}, {"threads_copy", 0}};
  if (argc != 4 || !threads.contains(argv[1])) {
    std::fprintf(stderr, "usage: %s WORK SIZE COUNT; bench/core/run shows how\n", argv[0]);
    return 2;
  }
  const std::string work = argv[1];
  const std::size_t size = std::stoul(argv[2]);
  const std::size_t count = std::stoul(argv[3]);
  const auto job = work == "threads_none" ? create() : concurrent(create());
  job->start();
  job->sync();
  const double figure = work == "threads_copy" ? beside_copy(*job, size, count)
                                               : rate(*job, threads.at(work), size, count);
  if (job->this_pe() == main_pe) std::printf("%.5g\n", figure);
  return job->quit_together();
}
