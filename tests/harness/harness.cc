#include "tests/harness/harness.h"

#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>

#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"
#include "mpsystem/engine/engine.h"
#include "mpsystem/events.h"
#include "tests/harness/stage.h"

namespace mpsystem::testing {
namespace {

constexpr std::chrono::seconds hang_limit{120};
constexpr std::chrono::microseconds meeting_poll{200};

[[noreturn]] void abandon_program(const std::string& cause) {
  FAIL_CHECK(cause);
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(EXIT_FAILURE);
}

// Reports a hang from inside the program, where doctest can still name the case.
class HangGuard {
 public:
  HangGuard() = default;
  HangGuard(const HangGuard&) = delete;
  HangGuard& operator=(const HangGuard&) = delete;
  ~HangGuard() { finished_.unlock(); }

 private:
  std::timed_mutex running_;
  std::unique_lock<std::timed_mutex> finished_{running_};
  std::jthread watcher_{[this] {
    const std::unique_lock ended(running_, std::chrono::system_clock::now() + hang_limit);
    if (!ended) abandon_program("the job hangs");
  }};
};

std::string named_parts() {
  const char* const named = secure_getenv("TEST_PARTS");
  return named == nullptr ? "none" : named;
}

Options with_parts(Options options) {
  if (named_parts() == "surviving") options.peer_opcode = 200;
  return options;
}

// Runs `body` with the parts that launch.cc has named.
void run_with_parts(std::unique_ptr<MPSystem> pe, const Body& body) {
  const std::string parts = named_parts();
  if (parts == "none" || parts == "surviving") return body(*pe);
  Dispatcher job(parts == "concurrent" ? concurrent(std::move(pe)) : std::move(pe));
  body(job);
}

}  // namespace

void on_every_backend(const Options& options, const BackendBody& body) {
  const HangGuard guard;
  run_local_pes(with_parts(options), [&](std::unique_ptr<Backend> backend) {
    try {
      body(std::move(backend));
    } catch (const std::exception& error) {
      abandon_program(error.what());
    } catch (const doctest::detail::TestFailureException&) {
      abandon_program("a PE cannot go on");
    }
  });
}

std::unique_ptr<MPSystem> engine_on(std::unique_ptr<Backend> backend, const Options& options) {
  return std::make_unique<Engine>(std::move(backend), with_parts(options), Settings::read(options));
}

void on_every_unstarted_pe(const Options& options, const Body& body) {
  on_every_backend(options, [&](std::unique_ptr<Backend> backend) {
    run_with_parts(engine_on(std::move(backend), options), body);
  });
}

void on_every_concurrent_pe(const Options& options, const Body& body) {
  on_every_backend(options, [&](std::unique_ptr<Backend> backend) {
    const auto shared = concurrent(engine_on(std::move(backend), options));
    shared->start();
    shared->sync();
    body(*shared);
  });
}

void on_every_pe(const Options& options, const Body& body) {
  on_every_unstarted_pe(options, [&](MPSystem& pe) {
    pe.start();
    INFO("PE ", pe.this_pe(), " of ", pe.pe_count(), " on ", pe.info().backend);
    pe.sync();
    body(pe);
    meet([&] { static_cast<void>(pe.probe()); });
    CHECK(pe.quit_together() == 0);
    check_frames_balance(pe);
  });
}

void on_every_pe(const Body& body) { on_every_pe({}, body); }

void meet(const std::function<void()>& meanwhile) {
  const std::uint64_t size = job_size();
  const std::uint64_t complete = (board().arrivals++ / size + 1) * size;
  while (board().arrivals < complete) {
    if (meanwhile) meanwhile();
    std::this_thread::sleep_for(meeting_poll);
  }
}

std::uint64_t sum_over_pes(std::uint64_t value) {
  board().sum += value;
  meet();
  const std::uint64_t sum = board().sum;
  meet();
  board().sum -= value;
  return sum;
}

void check_frames_balance(const MPSystem& pe) {
  const Counters counters = pe.counters();
  const std::uint64_t sent = sum_over_pes(counters.frames_sent);
  const std::uint64_t taken = sum_over_pes(counters.frames_received + counters.frames_drained);
  CHECK(sent == taken);
}

}  // namespace mpsystem::testing
