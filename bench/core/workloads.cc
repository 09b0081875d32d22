// PROGRAM WORK SIZE COUNT: runs one workload and prints one figure from PE 1.
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "bench/core/contender.h"
#include "mpsystem/services/aligned.h"

namespace bench {
namespace {

// Aligned, or plain MPI's copy between processes may be several times slower than it need be.
using Message = mpsystem::AlignedVector<std::uint8_t>;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Workload {
  Place place;
  std::size_t size = 0;
  long count = 0;
  bool is_cold = false;
  Message outgoing = pattern(place.pe);
  Message incoming = Message(size);

  [[nodiscard]] bool leads() const { return place.pe == 1; }
  [[nodiscard]] unsigned next() const { return place.pe % place.pe_count + 1; }
  [[nodiscard]] unsigned previous() const { return leads() ? place.pe_count : place.pe - 1; }

  [[nodiscard]] Message pattern(unsigned pe) const {
    Message bytes(size);
    for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<std::uint8_t>(at % 251 + pe);
    return bytes;
  }

  // Runs `pass` to warm up unless it is cold, then against the clock, and returns seconds per step.
  // After each pass, the last payload from `sender` is checked and wiped.
  template <typename Pass>
  double time(unsigned sender, Pass pass) {
    double seconds = 0;
    for (const long steps : is_cold ? std::vector{count} : std::vector{count / 2 + 1, count}) {
      const Message expected = pattern(sender);
      incoming.assign(size, 0);
      if (!is_cold) pass_token();
      const double began = seconds_now();
      pass(steps);
      seconds = seconds_now() - began;
      if (incoming != expected) throw std::runtime_error("a payload was damaged");
    }
    return seconds / static_cast<double>(count);
  }

  // Returns on PE 1 when every PE has come this far.
  void pass_token() const {
    if (leads()) send(next(), {});
    receive(previous(), {});
    if (!leads()) send(next(), {});
  }

  // Microseconds a hop round the ring of PEs: with two, the one-way latency.
  double hop() {
    const double lap = time(previous(), [&](long laps) {
      for (; laps > 0; --laps) {
        if (leads()) send(next(), outgoing);
        receive(previous(), incoming);
        if (!leads()) send(next(), outgoing);
      }
    });
    return lap * 1e6 / place.pe_count;
  }

  // The same for the first messages of the job.
  double cold_hop() {
    is_cold = true;
    return hop();
  }

  // The same once every PE has been moved to one core, which the library cannot have known at
  // start.
  double squeezed_hop() {
    cpu_set_t first{};
    CPU_SET(0, &first);
    if (sched_setaffinity(0, sizeof first, &first) != 0) throw std::runtime_error("cannot move");
    return hop();
  }

  // The median microseconds of `count` round trips, each after 0.3 s of silence.
  double after_silence() {
    hop();
    std::vector<double> times;
    for (long trip = 0; trip < count; ++trip) {
      if (leads()) std::this_thread::sleep_for(std::chrono::milliseconds(300));
      const double began = seconds_now();
      if (leads()) send(next(), outgoing);
      receive(previous(), incoming);
      if (!leads()) send(next(), outgoing);
      times.push_back(seconds_now() - began);
    }
    std::ranges::sort(times);
    return 1e6 * times[times.size() / 2];
  }

  // Seconds a message from PE 1 to PE 2, until one message has come back.
  double stream() {
    return time(previous(), [&](long messages) {
      if (leads()) {
        send_stream(next(), outgoing, messages);
        receive(previous(), incoming);
      } else {
        receive_stream(previous(), incoming, messages);
        send(next(), outgoing);
      }
    });
  }
  double million_per_second() { return 1e-6 / stream(); }
  double gigabytes_per_second() { return 1e-9 * static_cast<double>(size) / stream(); }
  double nanoseconds_each() { return 1e9 * stream(); }

  // These two are between PE 1 and PE 2, while every other PE is blocked.
  double pair_bandwidth() { return in_pair(&Workload::gigabytes_per_second); }
  double pair_hop() { return in_pair(&Workload::hop); }

  double in_pair(double (Workload::*work)()) {
    if (place.pe > 2) {
      answer_roll_call();
      return 0;
    }
    const unsigned everyone = std::exchange(place.pe_count, 2);
    const double figure = (this->*work)();
    place.pe_count = everyone;
    leads() ? call_roll() : answer_roll_call();
    return figure;
  }

  void call_roll() {
    for (unsigned worker = 2; worker <= place.pe_count; ++worker) {
      send(worker, outgoing);
      receive(worker, incoming);
    }
  }
  void answer_roll_call() {
    receive_idly(1, incoming);
    send(1, outgoing);
  }

  // Nanoseconds for an empty probe, once PE 1 has heard from every other.
  double empty_probe() {
    if (!leads()) {
      answer_roll_call();
      answer_roll_call();
      return 0;
    }
    call_roll();
    const double began = seconds_now();
    for (long probes = count; probes > 0; --probes) {
      if (probe()) throw std::runtime_error("the probe was not empty");
    }
    const double seconds = seconds_now() - began;
    call_roll();
    return seconds * 1e9 / static_cast<double>(count);
  }

  // The percentage of a core that PE 1 uses while blocked for `count` milliseconds.
  double idle() {
    return while_blocked([] { return 100.0 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; });
  }
  // How often in a second its threads go back to sleep meanwhile.
  double wake_ups() {
    return while_blocked([] {
      rusage usage{};
      if (getrusage(RUSAGE_SELF, &usage) != 0) throw std::runtime_error("getrusage failed");
      return static_cast<double>(usage.ru_nvcsw);
    });
  }

  // By how much `meter` rises in a second.
  double while_blocked(double (*meter)()) {
    pass_token();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));  // for the helper thread to settle

    if (!leads()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(count));
      send(1, outgoing);
      return 0;
    }
    const double began = seconds_now();
    const double before = meter();
    receive(2, incoming);
    return (meter() - before) / (seconds_now() - began);
  }

  // Nanoseconds for a probe, a receive and a send, with `count` messages per PE always under way.
  double backlog() {
    const long depth = std::exchange(count, 500'000);
    return 1e9 * time(previous(), [&](long steps) {
             for (long step = -depth; step < steps; ++step) {
               if (step >= 0) {
                 probe();
                 receive(previous(), incoming);
               }
               if (step < steps - depth) send(next(), outgoing);
             }
           });
  }
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using bench::Workload;
  const std::map<std::string, double (Workload::*)()> workloads = {
      {"hop", &Workload::hop},
      {"cold", &Workload::cold_hop},
      {"squeezed", &Workload::squeezed_hop},
      {"silence", &Workload::after_silence},
      {"neighbours", &Workload::pair_hop},
      {"wake_ups", &Workload::wake_ups},
      {"rate", &Workload::million_per_second},
      {"bandwidth", &Workload::gigabytes_per_second},
      {"pair", &Workload::pair_bandwidth},
      {"cost", &Workload::nanoseconds_each},
      {"probe", &Workload::empty_probe},
      {"idle", &Workload::idle},
      {"backlog", &Workload::backlog},
      {"nothing", nullptr},  // milliseconds from start to quit
  };
  if (argc != 4 || !workloads.contains(argv[1])) {
    std::fprintf(stderr, "usage: %s WORK SIZE COUNT; bench/core/run shows how\n", argv[0]);
    return 2;
  }
  const auto work = workloads.at(argv[1]);

  const double began = bench::seconds_now();
  Workload workload{bench::start(argc, argv), std::stoul(argv[2]), std::stol(argv[3])};
  double figure = 0;
  if (work != nullptr) {
    figure = (workload.*work)();
    // So that PE 1's notice overtakes nothing.
    if (work != &Workload::empty_probe && work != &Workload::pair_bandwidth &&
        work != &Workload::pair_hop) {
      workload.pass_token();
    }
  }
  bench::finish();
  if (work == nullptr) figure = (bench::seconds_now() - began) * 1e3;
  if (workload.leads()) std::printf("%.5g\n", figure);
}
