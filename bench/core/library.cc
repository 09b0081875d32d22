// library WORK SIZE COUNT: the workloads that need more than Eden's ABI. It prints one figure.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

#include "mpsystem/loans.h"
#include "mpsystem/services/aligned.h"
#include "mpsystem/services/collectives.h"

namespace mpsystem::bench {
namespace {

constexpr Opcode data_opcode = 1;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// VmRSS is the resident size, shared memory included, and VmHWM is its peak.
double process_mebibytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field + ":") continue;
  double kibibytes = 0;
  if (!(status >> kibibytes)) throw std::runtime_error("cannot read " + field);
  return kibibytes / 1024;
}

void require(bool intact) {
  if (!intact) throw std::runtime_error("a payload was damaged");
}

struct Workload {
  Dispatcher& services;
  MPSystem& job;
  std::size_t size = 0;
  long count = 0;

  [[nodiscard]] bool leads() const { return job.this_pe() == main_pe; }
  [[nodiscard]] Pe other() const { return leads() ? 2 : main_pe; }

  // Runs `pass` to warm up, then against the clock, and returns seconds per step.
  template <typename Pass>
  double time(Pass pass) {
    pass(count / 2 + 1);
    barrier(services);
    const double began = seconds_now();
    pass(count);
    barrier(services);
    return (seconds_now() - began) / static_cast<double>(count);
  }

  // These two touch a message at its ends only.
  void send_loan(long number) {
    Loan message = loan(job, other(), size);
    message.buffer().front() = message.buffer().back() = static_cast<std::byte>(number);
    message.send(data_opcode, size);
  }
  void read_borrowed(long number) {
    const Borrowed message = borrow(job);
    const Bytes payload = message.payload();
    const auto mark = static_cast<std::byte>(number);
    require(payload.size() == size && payload.front() == mark && payload.back() == mark);
  }

  // Microseconds one way.
  double loan_hop() {
    return 1e6 / 2 * time([&](long laps) {
             for (; laps > 0; --laps) {
               if (leads()) send_loan(laps);
               read_borrowed(laps);
               if (!leads()) send_loan(laps);
             }
           });
  }

  // GB/s from PE 1 to PE 2.
  double loan_bandwidth() {
    return 1e-9 * static_cast<double>(size) / time([&](long messages) {
             for (; messages > 0; --messages)
               leads() ? send_loan(messages) : read_borrowed(messages);
           });
  }

  // GB/s over the whole job. In a round, each PE sends to every other and then receives as many.
  double all_to_all() {
    const Pe peers = job.pe_count() - 1;
    const AlignedVector<std::byte> outgoing(size, static_cast<std::byte>(job.this_pe()));
    AlignedVector<std::byte> incoming(size);
    const double round = time([&](long rounds) {
      for (; rounds > 0; --rounds) {
        for (Pe step = 0; step < peers; ++step) {
          job.send((job.this_pe() + step) % job.pe_count() + 1, data_opcode, outgoing);
        }
        for (Pe step = 0; step < peers; ++step) {
          const auto mark = static_cast<std::byte>(job.recv(incoming).sender);
          require(incoming.front() == mark && incoming.back() == mark);
        }
      }
    });
    return 1e-9 * static_cast<double>(size * peers * job.pe_count()) / round;
  }

  // The MiB by which two PEs grow, together, for one send to a PE that is in recv.
  double memory() {
    AlignedVector<std::byte> buffer(size, static_cast<std::byte>(job.this_pe()));
    const double before = process_mebibytes("VmRSS");
    barrier(services);
    if (leads()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      job.send(other(), data_opcode, buffer);
    } else {
      job.recv(buffer);
      require(std::ranges::count(buffer, static_cast<std::byte>(main_pe)) == std::ssize(buffer));
    }
    barrier(services);
    double growth = process_mebibytes("VmHWM") - before;
    all_reduce(services, growth, op::sum);
    return growth;
  }
};

}  // namespace
}  // namespace mpsystem::bench

int main(int argc, char** argv) {
  using mpsystem::bench::Workload;
  const std::map<std::string, double (Workload::*)()> workloads = {
      {"loan_hop", &Workload::loan_hop},
      {"loan_bandwidth", &Workload::loan_bandwidth},
      {"all_to_all", &Workload::all_to_all},
      {"memory", &Workload::memory},
  };
  if (argc != 4 || !workloads.contains(argv[1])) {
    std::fprintf(stderr, "usage: %s WORK SIZE COUNT; bench/core/run shows how\n", argv[0]);
    return 2;
  }
  auto backend = mpsystem::create();
  mpsystem::MPSystem& job = *backend;
  mpsystem::Dispatcher services(std::move(backend));
  services.start();
  services.sync();
  Workload workload{services, job, std::stoul(argv[2]), std::stol(argv[3])};
  const double figure = (workload.*workloads.at(argv[1]))();
  if (workload.leads()) std::printf("%.5g\n", figure);
  return services.quit_together();
}
