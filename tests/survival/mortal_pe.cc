// mortal_pe SEED: plays Rounds. A worker may die at a moment that the seed chooses.
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "mpsystem/backends/surviving/backend.h"
#include "mpsystem/engine/engine.h"
#include "mpsystem/events.h"
#include "mpsystem/wait/event_count.h"
#include "tests/survival/rounds.h"

namespace mpsystem::testing {
namespace {

using namespace std::chrono_literals;

// Wherever the process is by then.
void die_within(Duration longest, Random& random) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec when{{}, as_timespec(Duration(1 + random.below(longest.count())))};
  require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
              timer_settime(timer, 0, &when, nullptr) == 0,
          "no timer");
}

Event wait_on_descriptor(MPSystem& job) {
  for (pollfd source{descriptor(job), POLLIN, 0};; poll(&source, 1, -1)) {
    if (const Event event = job.wait(0s); event != Event::timeout) return event;
  }
}

int live(std::uint64_t seed) {
  Random common(seed);
  const bool is_concurrent = common.one_in(4);
  const bool uses_descriptor = common.one_in(3);
  const std::size_t longest = common.one_in(8) ? 6 << 20 : common.one_in(2) ? 300'000 : 3000;

  // Before start it cannot know which life it is, so the clock has a say.
  const char* const pe = std::getenv("MPRUN_PE");
  const bool is_worker = pe != nullptr && std::string(pe) != "1";
  Random early = common.split(static_cast<std::uint64_t>(getpid()));
  if (is_worker && early.one_in(8)) die_within(early.one_in(2) ? 1ms : 8ms, early);

  // Not by create, as loading MPI would take most of the time.
  const Settings settings = Settings::read(Postman::options());
  std::unique_ptr<MPSystem> backend = std::make_unique<Engine>(
      std::make_unique<surviving::SurvivingBackend>(settings), Postman::options(), settings);
  Dispatcher job(is_concurrent ? concurrent(std::move(backend)) : std::move(backend));
  job.start();
  require(job.info().peer_opcode.has_value(), "the job does not survive");
  job.gather_at_quit(
      {[&] { return std::vector<std::byte>(5000, static_cast<std::byte>(job.this_pe())); },
       [](Pe from, Bytes blob) {
         require(blob.size() == 5000 && blob.back() == static_cast<std::byte>(from),
                 "a gathered blob is wrong");
       }});
  Random own = common.split(job.this_pe()).split(job.info().incarnation);
  int steps_left = is_worker && own.one_in(2) ? own.below(24) : -1;
  const auto step = [&](bool quits) {
    if (quits && is_worker && own.one_in(4)) die_within(own.one_in(2) ? 200us : 3ms, own);
    if (quits || steps_left-- != 0) return;
    if (own.one_in(8)) std::exit(3);
    die_within(own.one_in(2) ? 50us : 2ms, own);
  };
  const auto wait = [&] { return uses_descriptor ? wait_on_descriptor(job) : job.wait(forever); };
  const int status = Rounds{seed, longest, step, wait}.play(job);
  if (!is_worker) std::puts("finished");
  return status;
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) try {
  return mpsystem::testing::live(argc > 1 ? std::stoull(argv[1]) : 0);
} catch (const std::exception& failure) {
  static_cast<void>(std::fprintf(stderr, "FAULT: %s\n", failure.what()));
  return 1;
}
