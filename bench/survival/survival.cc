// survival WORK: what surviving costs. It prints its figures, and `run` starts it.
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "mpsystem/mpsystem.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::bench {
namespace {

constexpr Opcode data = 1;
constexpr Opcode peer_event = 2;
constexpr Pe partner = 2;

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

// The seconds for each of `count` turns. The best of several passes, after one to warm up.
template <typename Turn>
double time_turns(long count, Turn turn) {
  Duration best = forever;
  for (int pass = 0; pass < 6; ++pass) {
    const Duration began = clock_now();
    for (long left = count; left > 0; --left) turn();
    if (pass > 0) best = std::min(best, clock_now() - began);
  }
  return seconds(best) / static_cast<double>(count);
}

// Microseconds one way, millions of 64 B a second, GB/s of 1 MiB, and nanoseconds for an empty
// probe.
void measure_core(MPSystem& job) {
  const bool leads = job.this_pe() == main_pe;
  const Pe other = leads ? partner : main_pe;
  std::array<std::byte, 64> small{};
  std::vector<std::byte> large(1 << 20);
  const auto pass = [&](bool sends, Buffer message) {
    sends ? job.send(other, data, message) : void(job.recv(message));
  };
  const auto round_trip = [&] { pass(leads, small), pass(!leads, small); };
  const double trip = time_turns(job.info().hosts.back() == 0 ? 50'000 : 2000, round_trip);
  const double each_small = time_turns(300'000, [&] { pass(!leads, small); });
  const double each_large = time_turns(100, [&] { pass(!leads, large); });
  round_trip();
  if (!leads) return pass(false, small);  // the notice; to quit first would send one
  const double probe = time_turns(1'000'000, [&] {
    if (job.probe()) throw std::runtime_error("a probe was not empty");
  });
  std::printf("%.5g %.5g %.5g %.5g\n", trip / 2 * 1e6, 1e-6 / each_small,
              static_cast<double>(large.size()) / each_large / 1e9, probe * 1e9);
}

// A time on the steady clock, which all PEs of one machine share, or a process id.
struct Word {
  std::array<std::int64_t, 2> value{};
  Envelope from;

  explicit Word(MPSystem& job) : from(job.recv(std::as_writable_bytes(std::span(value)))) {}
};

void tell_main(MPSystem& job, std::int64_t value) {
  job.send(main_pe, data, std::as_bytes(std::span(&value, 1)));
}

// Each life gives its process id as soon as it can work, and the time at which it hears of a loss.
void follow(MPSystem& job) {
  if (job.this_pe() == job.pe_count()) tell_main(job, getpid());
  for (;;) {
    const Word word(job);
    if (word.from.opcode != peer_event) return;
    const bool is_loss = static_cast<std::uint32_t>(word.value[0]) == 0;
    if (is_loss) tell_main(job, clock_now().count());
  }
}

// For each time that it kills the last PE: the milliseconds until every survivor has heard of that,
// and until the new life's first message is here.
void measure_kills(MPSystem& job) {
  std::int64_t victim = Word(job).value[0];
  for (int turn = 0; turn < 21; ++turn) {
    usleep(20'000);  // so that all are asleep
    const Duration killed = clock_now();
    if (kill(static_cast<pid_t>(victim), SIGKILL) != 0) throw std::runtime_error("cannot kill");
    Duration heard{};
    Duration at_work{};
    for (Pe left = job.pe_count() + 1; left > 0; --left) {
      const Word word(job);
      if (word.from.opcode == peer_event) {
        if (static_cast<std::uint32_t>(word.value[0]) == 0) heard = std::max(heard, clock_now());
      } else if (word.from.sender == job.pe_count()) {
        victim = word.value[0];
        at_work = clock_now();
      } else {
        heard = std::max(heard, Duration(word.value[0]));
      }
    }
    std::printf("%.5g %.5g\n", seconds(heard - killed) * 1e3, seconds(at_work - killed) * 1e3);
  }
}

// The seconds from running `command`, which cuts the last PE off, until the event.
void measure_cut(MPSystem& job, const char* command) {
  const Word hello(job);
  const Duration began = clock_now();
  if (std::system(command) != 0) throw std::runtime_error("cannot cut the link");
  const Word event(job);
  std::printf("%.5g\n", seconds(clock_now() - began));
}

}  // namespace
}  // namespace mpsystem::bench

int main(int argc, char** argv) try {
  using namespace mpsystem::bench;
  const std::string work = argc > 1 ? argv[1] : "";
  const auto job = mpsystem::create({.peer_opcode = peer_event});
  job->start();
  job->sync();
  if (work == "core") {
    measure_core(*job);
  } else if (job->this_pe() != mpsystem::main_pe) {
    follow(*job);
  } else if (work == "kills") {
    measure_kills(*job);
  } else if (work == "cut" && argc > 2) {
    measure_cut(*job, argv[2]);
  } else {
    throw std::invalid_argument("usage: survival core | kills | cut COMMAND");
  }
  return job->quit(0);
} catch (const std::exception& failure) {
  static_cast<void>(std::fprintf(stderr, "%s\n", failure.what()));
  return 1;
}
