#include <malloc.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "mpsystem/events.h"
#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/threads.h"
#include "tests/process/scene.h"

namespace mpsystem::testing {
namespace {

using namespace std::chrono_literals;

// The main PE is in quit before any worker has come to the collective, or read what came before it.
const Scene last_collective("last_collective", [](const std::string& ending) {
  Dispatcher job(make_job());
  job.start();
  job.sync();
  std::vector<Pe> data(100'000, job.this_pe());
  if (job.this_pe() == main_pe) {
    for (Pe worker = 2; worker <= job.pe_count(); ++worker) job.send(worker, 1, {});
    broadcast(job, data.front(), main_pe);
    if (ending == "long") broadcast(job, data, main_pe);
    if (ending == "exit") std::exit(0);
    return job.quit(0);
  }
  std::this_thread::sleep_for(job.this_pe() * 40ms);
  DEMAND(job.recv({}).opcode == 1);
  if (ending == "missed" && job.this_pe() == 2) return serve_to_the_end(job);
  if (ending == "left" && job.this_pe() == 3) return job.quit(0);
  const std::string failure = failure_of([&] { broadcast(job, data.front(), main_pe); });
  if (ending == "left") return serve_to_the_end(job);
  if (ending == "long") broadcast(job, data, main_pe);
  DEMAND(failure.empty() && data.front() == main_pe);
  DEMAND(ending != "long" || std::ranges::count(data, main_pe) == std::ssize(data));
  say("finished");
  return serve_to_the_end(job);
});

// Every PE has had a call refused, which is no reason to leave out the next.
const Scene after_misuse("collective_after_misuse", [](const std::string& /*argument*/) {
  Dispatcher job(make_job());
  job.start();
  job.sync();
  Pe data = job.this_pe();
  DEMAND(!failure_of([&] { broadcast(job, data, 0); }).empty());
  if (job.this_pe() != main_pe) DEMAND(job.wait(200ms) == Event::timeout);
  broadcast(job, data, main_pe);
  if (job.this_pe() == main_pe) return job.quit(0);
  say("finished");
  return serve_to_the_end(job);
});

// The thread that ends the collective makes no further call, and the other is asleep.
const Scene beside_sleeper("collective_beside_sleeper", [](const std::string& /*argument*/) {
  Dispatcher job(concurrent(create()));
  job.start();
  job.sync();
  Pe data = job.this_pe();
  if (job.this_pe() == main_pe) {
    broadcast(job, data, main_pe);
    return job.quit(0);
  }
  std::thread sleeper([&] { DEMAND(job.wait(forever) == Event::message); });
  std::this_thread::sleep_for(200ms);
  broadcast(job, data, main_pe);
  sleeper.join();
  return job.quit(0);
});

// PE 2's notice cannot leave before PE 3 has read its data, and that waits for the end.
const Scene held_up("leaver_held_up", [](const std::string& /*argument*/) {
  Dispatcher job(make_job());
  job.start();
  job.sync();
  barrier(job);
  if (job.this_pe() == main_pe) {
    job.recv({});
    std::this_thread::sleep_for(100ms);
  } else if (job.this_pe() == 2) {
    job.recv({});
    while (job.try_send(3, 1, bytes_of("a number"))) continue;
    job.send(main_pe, 1, {});
  } else {
    job.send(2, 1, {});
    while (job.probe().value_or(Envelope{}).opcode != job.info().notice_opcode) {
      std::this_thread::sleep_for(1ms);
    }
  }
  return job.quit(0);
});

// The main PE is between calls, on a thread of its own, when PE 2 ends the process.
const Scene thread_exits("thread_exits", [](const std::string& /*argument*/) {
  auto ends = create_threads(2);
  std::atomic<bool> main_is_done = false;
  const auto play = [&](Pe pe) {
    Dispatcher job(std::move(ends[pe - 1]));
    job.start();
    job.sync();
    barrier(job);
    if (pe == main_pe) main_is_done = true;
    while (pe == main_pe || !main_is_done) std::this_thread::sleep_for(1ms);
    std::exit(0);
  };
  std::thread(play, main_pe).detach();
  play(2);
  return 1;
});

MPSystem* job_of_handler = nullptr;
std::string ending_of_handler;

void end_from_handler(int /*signal*/) {
  if (ending_of_handler == "exit") std::exit(7);
  _exit(job_of_handler->quit(ending_of_handler == "quit 0" ? 0 : 7));
}

// malloc_stats prints with the allocator's lock held, so this is where a timer would find a thread
// that is in malloc, every time.
void hold_mallocs_lock_until_a_signal() {
  const cookie_io_functions_t waits{
      .read = nullptr,
      .write = [](void*, const char*, std::size_t) -> ssize_t {
        const itimerval soon{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = 10'000}};
        DEMAND(setitimer(ITIMER_REAL, &soon, nullptr) == 0);
        for (;;) pause();
      },
      .seek = nullptr,
      .close = nullptr};
  std::FILE* const stream = fopencookie(nullptr, "w", waits);
  DEMAND(stream != nullptr && std::setvbuf(stream, nullptr, _IONBF, 0) == 0);
  // Small blocks come from the thread's cache, which needs no lock. This empties it.
  for (std::size_t size = 8; size <= 1040; size += 16) {
    for (int count = 0; count < 8; ++count) DEMAND(new char[size] != nullptr);
  }
  stderr = stream;
  malloc_stats();
}

// The main PE waits for PE 2, so nothing but that PE's own deadline can end the job.
const Scene in_malloc("signal_in_malloc", [](const std::string& ending) {
  Dispatcher job(make_job());
  job.start();
  job.sync();
  if (job.this_pe() == main_pe) return serve_to_the_end(job);
  job_of_handler = &job;
  ending_of_handler = ending;
  DEMAND(std::signal(SIGALRM, end_from_handler) != SIG_ERR);
  hold_mallocs_lock_until_a_signal();
  return 1;
});

// PE 2 waits in quit, and before sync too, for longer than the deadline.
const Scene early_leaver("early_leaver", [](const std::string& /*argument*/) {
  Dispatcher job(make_job());
  job.start();
  if (job.this_pe() != main_pe) return job.quit(0);
  std::this_thread::sleep_for(2500ms);
  job.sync();
  std::this_thread::sleep_for(2500ms);
  return job.quit(0);
});

}  // namespace
}  // namespace mpsystem::testing
