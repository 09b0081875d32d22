#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "mpsystem/events.h"
#include "mpsystem/loans.h"
#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/collectives.h"
#include "rts/c/mpsystem_c.h"
#include "tests/process/scene.h"

namespace mpsystem::testing {
namespace {

// _Fork runs no handler of pthread_atfork.
void in_child(const std::string& how, const std::function<void()>& action) {
  const pid_t child = how == "_Fork" ? _Fork() : fork();
  if (child == 0) {
    alarm(20);
    action();
    how == "_Fork" ? _exit(0) : std::exit(0);
  }
  int status = -1;
  DEMAND(waitpid(child, &status, 0) == child && status == 0);
}

void demand_refusal(const std::function<void()>& call) {
  DEMAND(failure_of(call).find("in a child made by fork") != std::string::npos);
}

void try_every_call(MPSystem& job) {
  std::array<std::byte, 16> buffer{};
  demand_refusal([&] { job.send(main_pe, 1, bytes_of("child")); });
  demand_refusal([&] { static_cast<void>(job.try_send(main_pe, 1, bytes_of("child"))); });
  demand_refusal([&] { static_cast<void>(job.probe()); });
  demand_refusal([&] { job.recv(buffer); });
  demand_refusal([&] { job.wait(forever); });
  demand_refusal([&] { job.flush(); });
  demand_refusal([&] { job.sync(); });
  demand_refusal([&] { loan(job, main_pe, 5000).send(1, 5000); });
  demand_refusal([&] { static_cast<void>(borrow(job)); });
  job.wake();
  static_cast<void>(job.counters());
  DEMAND(job.quit_together() == 0 && job.quit(7) == 7);
}

void print_messages(MPSystem& job) {
  for (;;) {
    const Borrowed message = borrow(job);
    if (message.envelope().opcode == job.info().notice_opcode) return;
    say({reinterpret_cast<const char*>(message.payload().data()), message.payload().size()});
  }
}

const Scene calls("fork_calls", [](const std::string& how) {
  auto job = synced_job();
  if (job->this_pe() == main_pe) {
    print_messages(*job);
    return job->quit(0);
  }
  in_child(how, [&] {
    try_every_call(*job);
    job.reset();
  });
  for (const char* const text : {"one", "two"}) job->send(main_pe, 1, bytes_of(text));
  return job->quit(0);
});

const Scene beside_call("fork_beside_call", [](const std::string& /*argument*/) {
  const auto job = synced_job();
  if (job->this_pe() != main_pe) return serve_to_the_end(*job);
  std::thread forker([&] {
    for (int round = 0; round < 20; ++round) in_child("fork", [&] { try_every_call(*job); });
    job->wake();
  });
  DEMAND(job->wait(forever) == Event::woken);
  forker.join();
  return job->quit(0);
});

// The batch is in shared memory, and the child comes to write where its parent has written since.
const Scene services("fork_services", [](const std::string& how) {
  Dispatcher job(make_job());
  job.start();
  job.sync();
  ActiveMessages messages(job);
  const auto print = messages.add_handler<int>([](Pe, int number) { say(std::to_string(number)); });
  if (job.this_pe() != main_pe) {
    messages.send(main_pe, print, 1);
    const pid_t child = how == "_Fork" ? _Fork() : fork();
    if (child == 0) {
      DEMAND(raise(SIGSTOP) == 0);
      demand_refusal([&] { messages.send(main_pe, print, 99); });
      demand_refusal([&] { messages.quiesce(); });
      demand_refusal([&] { barrier(job); });
      _exit(0);
    }
    messages.send(main_pe, print, 2);
    int status = -1;
    DEMAND(waitpid(child, &status, WUNTRACED) == child && kill(child, SIGCONT) == 0);
    DEMAND(waitpid(child, &status, 0) == child && status == 0);
  }
  messages.quiesce();
  return job.quit_together();
});

// The other thread often holds a lock at the moment of the fork.
const Scene c_threads("fork_c_threads", [](const std::string& /*argument*/) {
  mpsystem_job* const job = mpsystem_create();
  DEMAND(mpsystem_set_concurrent(job) == 0 && mpsystem_start(job) == 0 && mpsystem_sync(job) == 0);
  void* held = nullptr;
  DEMAND(mpsystem_loan(job, 1, 5000, &held) == 0);
  std::atomic<bool> done = false;
  std::thread lender([&] {
    for (void* buffer = nullptr; !done;) {
      DEMAND(mpsystem_loan(job, 1, 8, &buffer) == 0 && mpsystem_cancel_loan(job, buffer) == 0);
    }
  });
  for (int round = 0; round < 50; ++round) {
    in_child("fork", [&] {
      DEMAND(mpsystem_is_forked(job) == 1);
      DEMAND(mpsystem_cancel_loan(job, held) == MPSYSTEM_ERROR);
      DEMAND(std::string(mpsystem_error(job)).find("made by fork") != std::string::npos);
      mpsystem_destroy(job);
    });
  }
  DEMAND(mpsystem_is_forked(job) == 0);
  done = true;
  lender.join();
  return mpsystem_quit_together(job);
});

const Scene new_job("fork_new_job", [](const std::string& /*argument*/) {
  const auto job = synced_job();
  if (job->this_pe() != main_pe) return serve_to_the_end(*job);
  in_child("fork", [] {
    const std::string failure = failure_of([] {
      const auto own = synced_job();
      say("a job of " + std::to_string(own->pe_count()));
      own->quit(0);
    });
    if (!failure.empty()) say(failure);
  });
  return job->quit(0);
});

}  // namespace
}  // namespace mpsystem::testing
