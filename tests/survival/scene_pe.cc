// scene_pe SCENE: a job of a few PEs, in which a worker dies in a chosen way. The main PE prints
// what it sees.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>

#include "mpsystem/peers.h"
#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/channel.h"
#include "mpsystem/services/collectives.h"
#include "tests/survival/postman.h"

namespace mpsystem::testing {
namespace {

constexpr Opcode note = Postman::first_free_opcode;
constexpr Pe victim = 2;

void say(const std::string& line) {
  std::puts(line.c_str());
  require(std::fflush(stdout) == 0, "cannot print");
}

void die() { require(std::raise(SIGKILL) == 0, "cannot die"); }

void send_text(MPSystem& job, Pe to, const std::string& text, Opcode opcode = note) {
  job.send(to, opcode, std::as_bytes(std::span(text)));
}

// Returns a line about the next message, which is empty if that ends the job.
std::string describe_next(MPSystem& job) {
  const Borrowed message = borrow(job);
  const auto [sender, opcode, size] = message.envelope();
  if (opcode == job.info().notice_opcode) return {};
  const std::string from = "PE " + std::to_string(sender);
  if (opcode != Postman::peer_event) {
    return from + " says " +
           std::string(reinterpret_cast<const char*>(message.payload().data()), size);
  }
  PeerEvent event;
  std::memcpy(&event, message.payload().data(), sizeof event);
  const std::string life = from + " life " + std::to_string(event.incarnation);
  if (event.state == PeerEvent::State::back) return life + " back";
  return life + " lost, status " + std::to_string(event.status) +
         (is_expected(job, sender) ? ", expected" : "");
}

void say_next(MPSystem& job, int count) {
  for (; count > 0; --count) say(describe_next(job));
}

void await_end(MPSystem& job) {
  while (!describe_next(job).empty()) continue;
}

bool is_main(const MPSystem& job) { return job.this_pe() == main_pe; }

// The main PE stays out of the library until the third life has sent all that it will.
void lives_in_order(Dispatcher& job) {
  const std::string life = std::to_string(job.info().incarnation);
  const char* const flag = std::getenv("FLAG");
  if (is_main(job)) {
    while (access(flag, F_OK) != 0) usleep(1000);
    send_text(job, victim, "stale");
    say_next(job, 10);
    send_text(job, victim, "fresh");
    return say_next(job, 1);
  }
  send_text(job, main_pe, "urgent " + life, Postman::urgent);
  send_text(job, main_pe, "data " + life);
  job.flush();
  if (life != "2") die();
  require(std::fclose(std::fopen(flag, "w")) == 0, "no flag");
  send_text(job, main_pe, describe_next(job));
  await_end(job);
}

void ways_to_go(Dispatcher& job) {
  if (is_main(job)) return say_next(job, 9);
  const std::uint32_t life = job.info().incarnation;
  if (life == 0) require(std::raise(SIGSEGV) == 0, "cannot crash");
  if (life == 1) std::exit(0);
  if (life == 2) _exit(7);
  if (life == 3) throw std::runtime_error("thrown on purpose");
  job.~Dispatcher();
  std::this_thread::sleep_for(std::chrono::hours(1));
}

// The next life's messages would take the same place in the pool.
void borrowed_outlasts_sender(Dispatcher& job) {
  const std::vector<std::byte> own(100'000, static_cast<std::byte>(1 + job.info().incarnation));
  if (!is_main(job)) {
    for (int count = job.info().incarnation == 0 ? 1 : 50; count > 0; --count) {
      job.send(main_pe, note, own);
    }
    if (job.info().incarnation == 0) die();
    return await_end(job);
  }
  const Borrowed first = borrow(job);
  say_next(job, 2);
  for (int count = 0; count < 50; ++count) {
    require(borrow(job).payload().back() == std::byte{2}, "a message is damaged");
  }
  say(std::ranges::equal(first.payload(), own) ? "intact" : "overwritten");
}

template <typename Action>
void say_interruption(Action action) try {
  action();
  say("not interrupted");
} catch (const Interrupted& interruption) {
  say(interruption.what());
}

void services_go_on(Dispatcher& job) {
  int value = 5;
  if (!is_main(job)) {
    if (job.info().incarnation == 0) describe_next(job), die();
    Channel::sender(job, "pipe", main_pe, Region::contiguous(value)).start();
    all_reduce(Group(job, std::vector{main_pe, victim}), value, op::sum);
    return await_end(job);
  }
  Channel old = Channel::receiver(job, "pipe", victim, Region::contiguous(value));
  send_text(job, victim, "die");
  say_interruption([&] { barrier(job); });
  say_interruption([&] { old.start(), old.wait(); });
  say_next(job, 2);
  say_interruption([&] { ActiveMessages(job).quiesce(); });
  value = 0;
  Channel fresh = Channel::receiver(job, "pipe", victim, Region::contiguous(value));
  fresh.start(), fresh.wait();
  all_reduce(Group(job, std::vector{main_pe, victim}), value, op::sum);
  say("sum " + std::to_string(value));
}

// Its child keeps its sockets open.
void dies_after_forking(Dispatcher& job) {
  if (is_main(job)) return say_next(job, 1);
  if (fork() == 0) std::this_thread::sleep_for(std::chrono::hours(1));
  die();
}

void just_quit(Dispatcher& job) {
  if (is_main(job)) say(job.info().peer_opcode ? "survives" : "does not");
  std::exit(job.quit_together());
}

// PE 3 waits for a restart that the main PE's quit calls off.
void restart_is_called_off(Dispatcher& job) {
  if (job.this_pe() == victim) die();
  say_next(job, 1);
  while (!is_main(job) && is_expected(job, victim)) say_next(job, 1);
  std::exit(job.quit_together());
}

void fail_on_purpose(Dispatcher& job) { is_main(job) ? await_end(job) : std::exit(job.quit(9)); }

// Until $FLAG exists, the main PE prints every event, and each life says hello. Others do the
// killing.
void watch(Dispatcher& job) {
  if (!is_main(job)) {
    send_text(job, main_pe,
              "pid " + std::to_string(getpid()) + " agent " + std::to_string(getppid()));
    return await_end(job);
  }
  say("main " + std::to_string(getpid()));
  while (access(std::getenv("FLAG"), F_OK) != 0) {
    if (job.wait(std::chrono::milliseconds(10)) == Event::message) say_next(job, 1);
  }
}

int play(const std::string& scene) {
  const std::map<std::string, void (*)(Dispatcher&)> scenes = {
      {"lives_in_order", lives_in_order},
      {"ways_to_go", ways_to_go},
      {"borrowed_outlasts_sender", borrowed_outlasts_sender},
      {"services_go_on", services_go_on},
      {"dies_after_forking", dies_after_forking},
      {"just_quit", just_quit},
      {"restart_is_called_off", restart_is_called_off},
      {"fail_on_purpose", fail_on_purpose},
      {"watch", watch}};
  const rlimit no_core{};
  require(setrlimit(RLIMIT_CORE, &no_core) == 0, "cannot set a limit");
  Dispatcher job(create(Postman::options()));
  job.start();
  job.sync();
  scenes.at(scene)(job);
  return job.quit(0);
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) try {
  return mpsystem::testing::play(argc > 1 ? argv[1] : "");
} catch (const std::exception& failure) {
  static_cast<void>(std::fprintf(stderr, "%s\n", failure.what()));
  return 1;
}
