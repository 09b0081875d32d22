// scale WORK [NUMBER]: what many PEs cost. It prints one figure, and `run` starts it.
#include <sched.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>

#include "mpsystem/services/collectives.h"
#include "mpsystem/services/run_job.h"

namespace mpsystem::bench {
namespace {

constexpr Opcode data_opcode = 1;

// The number after the word `label`.
double read_figure(const char* path, const std::string& label) {
  std::ifstream file(path);
  std::string word;
  while (file >> word && word != label) continue;
  double figure = 0;
  if (!(file >> figure)) throw std::runtime_error("cannot read " + label + " in " + path);
  return figure;
}

// To the `place`th of the cores that it may use.
void bind_to_core(Pe place) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) throw std::runtime_error("no cores");
  for (unsigned core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed) && --place != 0) CPU_CLR(core, &allowed);
  }
  if (sched_setaffinity(0, sizeof allowed, &allowed) != 0) throw std::runtime_error("one core");
}

// Millions of 64 B messages a second from PE 1 to PE 2. The other PEs read nothing meanwhile, and
// PE 1 has been refused by the first `refusing` of them.
double stream_beside_refusals(Dispatcher& job, Pe refusing) {
  constexpr long count = 2'000'000;
  std::array<std::byte, 64> message{};
  barrier(job);
  job.this_pe() > 2 ? std::this_thread::sleep_for(std::chrono::seconds(2))
                    : bind_to_core(job.this_pe());
  if (job.this_pe() == 2) {
    for (long left = 2 * count; left > 0; --left) job.recv(message);
  }
  if (job.this_pe() != main_pe) return 0;

  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  for (Pe pe = 3; pe < 3 + refusing; ++pe) {
    while (job.try_send(pe, data_opcode, message)) continue;
  }
  const auto stream = [&] {
    const auto began = std::chrono::steady_clock::now();
    for (long left = count; left > 0; --left) job.send(2, data_opcode, message);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  };
  stream();
  return count / stream() / 1e6;
}

// The GiB of all PEs, with their page tables, once each has sent 8 bytes to every other.
double memory_after_all_to_all(Dispatcher& job) {
  std::array<std::byte, 8> message{};
  for (Pe step = 0; step + 1 < job.pe_count(); ++step) {
    job.send((job.this_pe() + step) % job.pe_count() + 1, data_opcode, message);
  }
  for (Pe left = job.pe_count() - 1; left > 0; --left) job.recv(message);
  barrier(job);
  double kibibytes =
      read_figure("/proc/self/smaps_rollup", "Pss:") + read_figure("/proc/self/status", "VmPTE:");
  all_reduce(job, kibibytes, op::sum);
  return kibibytes / (1 << 20);
}

// The MiB that a broadcast of 1 MiB puts on loopback, the headers of TCP and IP included.
double broadcast_traffic(Dispatcher& job) {
  constexpr Pe rounds = 32;
  std::vector<Pe> data((1 << 20) / sizeof(Pe));
  barrier(job);
  const double before = read_figure("/proc/net/dev", "lo:");
  for (Pe round = 0; round < rounds; ++round) {
    const Pe root = round % job.pe_count() + 1;
    std::ranges::fill(data, job.this_pe());
    broadcast(job, data, root);
    if (data.front() != root || data.back() != root) throw std::runtime_error("a wrong result");
  }
  barrier(job);
  return (read_figure("/proc/net/dev", "lo:") - before) / rounds / (1 << 20);
}

double measure(Dispatcher& job, const std::string& work, Pe number) {
  if (work == "nothing") return 0;
  if (work == "stream") return stream_beside_refusals(job, number);
  if (work == "memory") return memory_after_all_to_all(job);
  if (work == "broadcast") return broadcast_traffic(job);
  throw std::invalid_argument("usage: scale nothing|stream|memory|broadcast [NUMBER]");
}

}  // namespace
}  // namespace mpsystem::bench

int main(int argc, char** argv) {
  return mpsystem::run_job(mpsystem::create, [&](mpsystem::Dispatcher& job) {
    const auto number = static_cast<mpsystem::Pe>(argc > 2 ? std::stoul(argv[2]) : 0);
    const double figure = mpsystem::bench::measure(job, argc > 1 ? argv[1] : "", number);
    if (job.this_pe() == mpsystem::main_pe) std::printf("%.5g\n", figure);
  });
}
