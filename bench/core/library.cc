// library WORK SIZE COUNT: the workloads that need more than Eden's ABI. It prints one figure.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

#include "mpsystem/events.h"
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

void require(bool right) {
  if (!right) throw std::runtime_error("a call failed, or a payload was damaged");
}

struct Workload {
  Dispatcher& services;
  MPSystem& job;
  std::size_t size = 0;
  long count = 0;
  bool is_cold = false;
  long rounds_at_once = 1;

  [[nodiscard]] bool leads() const { return job.this_pe() == main_pe; }
  [[nodiscard]] Pe other() const { return leads() ? 2 : main_pe; }

  // Runs `pass` to warm up unless it is cold, then against the clock, and returns seconds per step.
  template <typename Pass>
  double time(Pass pass) {
    if (!is_cold) pass(count / 2 + 1);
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
    const Pe steps = peers * static_cast<Pe>(rounds_at_once);
    const AlignedVector<std::byte> outgoing(size, static_cast<std::byte>(job.this_pe()));
    AlignedVector<std::byte> incoming(size);
    const double round = time([&](long rounds) {
      for (; rounds > 0; --rounds) {
        for (Pe step = 0; step < steps; ++step) {
          job.send((job.this_pe() + step % peers) % job.pe_count() + 1, data_opcode, outgoing);
        }
        for (Pe step = 0; step < steps; ++step) {
          const auto mark = static_cast<std::byte>(job.recv(incoming).sender);
          require(incoming.front() == mark && incoming.back() == mark);
        }
      }
    });
    return 1e-9 * static_cast<double>(size * steps * job.pe_count()) / round;
  }

  // The same for the first messages of the job.
  double cold_all_to_all() {
    is_cold = true;
    return all_to_all();
  }
  // And with all the rounds sent before any is received.
  double cold_flood_to_all() {
    rounds_at_once = std::exchange(count, 1);
    return cold_all_to_all();
  }

  // Milliseconds until `count` messages have arrived, from a sender that then makes no call.
  double unattended() {
    AlignedVector<std::byte> buffer(size, std::byte{1});
    barrier(services);
    std::this_thread::sleep_for(std::chrono::milliseconds(leads() ? 50 : 0));
    const double began = seconds_now();  // the clock is the host's
    for (long left = count; left > 0; --left) {
      leads() ? require(job.try_send(other(), data_opcode, buffer))
              : require(job.recv(buffer).size == size);
    }
    double milliseconds = 1e3 * (leads() ? -began : seconds_now());
    if (leads()) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    all_reduce(services, milliseconds, op::sum);
    return milliseconds;
  }

  // Microseconds one way, with each PE asleep in poll until its descriptor is readable.
  double descriptor_hop() {
    AlignedVector<std::byte> buffer(size);
    pollfd source{.fd = descriptor(job), .events = POLLIN, .revents = 0};
    return 1e6 / 2 * time([&](long laps) {
             for (; laps > 0; --laps) {
               if (leads()) job.send(other(), data_opcode, buffer);
               while (job.wait(Duration::zero()) != Event::message)
                 require(poll(&source, 1, -1) == 1);
               job.recv(buffer);
               if (!leads()) job.send(other(), data_opcode, buffer);
             }
           });
  }

  // The yardstick for that: the same through two pipes.
  double pipe_hop() {
    std::array<int, 2> own{};
    require(pipe(own.data()) == 0);
    std::array<int, 4> ends{};  // each PE's process and writing end
    ends.at(leads() ? 0 : 2) = getpid();
    ends.at(leads() ? 1 : 3) = own[1];
    all_reduce(services, ends, op::sum);
    const auto theirs = std::span(ends).subspan(leads() ? 2 : 0);
    const int out =
        open(("/proc/" + std::to_string(theirs[0]) + "/fd/" + std::to_string(theirs[1])).c_str(),
             O_WRONLY | O_CLOEXEC);
    AlignedVector<std::byte> buffer(size);
    pollfd source{.fd = own[0], .events = POLLIN, .revents = 0};
    return 1e6 / 2 * time([&](long laps) {
             for (; laps > 0; --laps) {
               if (leads()) require(write(out, buffer.data(), size) == std::ssize(buffer));
               require(poll(&source, 1, -1) == 1 &&
                       read(own[0], buffer.data(), size) == std::ssize(buffer));
               if (!leads()) require(write(out, buffer.data(), size) == std::ssize(buffer));
             }
           });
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
      {"unattended", &Workload::unattended},
      {"descriptor_hop", &Workload::descriptor_hop},
      {"cold_all_to_all", &Workload::cold_all_to_all},
      {"cold_flood_to_all", &Workload::cold_flood_to_all},
      {"pipe_hop", &Workload::pipe_hop},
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
