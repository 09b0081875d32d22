/* Usage: PROGRAM COUNT SCENARIO FLAG_DIRECTORY [ARGUMENT...] */
#include "tests/eden/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BUFFER_WORDS = 32 * WORDS_PER_MIB };
static int64_t buffer[BUFFER_WORDS];
static int flag_directory = -1;

void expectation_failed(const char* file, int line, const char* condition) {
  fprintf(stderr, "%s:%d: PE %d expected %s\n", file, line, rt_this_pe(), condition);
  _exit(99);
}

static int64_t pattern(int number, int index) { return (int64_t)number * 1000000007 + index; }

bool offer_numbered(int pe, int opcode, int number, int words) {
  for (int i = 0; i < words; ++i) buffer[i] = pattern(number, i);
  return rt_send(pe, opcode, buffer, words);
}

void send_numbered(int pe, int opcode, int number, int words) {
  bool accepted = offer_numbered(pe, opcode, number, words);
  while (!accepted) accepted = rt_send(pe, opcode, buffer, words);
}

void expect_numbered(int sender, int opcode, int number, int words) {
  const Message message = rt_recv(buffer, BUFFER_WORDS);
  EXPECT(message.opcode == opcode);
  EXPECT(message.sender == sender);
  EXPECT(message.words == words);
  for (int i = 0; i < words; ++i) EXPECT(buffer[i] == pattern(number, i));
}

void expect_finish(int sender, int error) {
  Message message = rt_recv(buffer, BUFFER_WORDS);
  while (message.opcode != PP_FINISH) message = rt_recv(buffer, BUFFER_WORDS);
  EXPECT(message.sender == sender);
  EXPECT(message.words == 2 && buffer[0] == PP_FINISH && buffer[1] == error);
}

void finish_together(void) {
  if (rt_is_main()) {
    for (int i = 1; i < rt_pes(); ++i) EXPECT(rt_recv(buffer, 0).opcode == PP_READY);
  } else {
    send_numbered(1, PP_READY, 0, 0);
    expect_finish(1, 0);
  }
  rt_quit(0);
}

void raise_flag(const char* name) {
  EXPECT(close(openat(flag_directory, name, O_CREAT | O_WRONLY, 0600)) == 0);
}

bool flag_is_up(const char* name) { return faccessat(flag_directory, name, F_OK, 0) == 0; }

void await_flag(const char* name) {
  while (!flag_is_up(name)) sleep_ms(1);
}

void send_terminate_burst(int pe) {
  for (int i = 0; i < BURST; ++i) EXPECT(offer_numbered(pe, PP_TERMINATE, i, BURST_WORDS));
}

void expect_terminate_burst(int sender) {
  for (int i = 0; i < BURST; ++i) expect_numbered(sender, PP_TERMINATE, i, BURST_WORDS);
}

void start_ticking(void (*handler)(int)) {
  const struct sigaction action = {.sa_handler = handler}; /* no SA_RESTART */
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGVTALRM};
  const struct itimerspec period = {.it_interval.tv_nsec = 1000000, .it_value.tv_nsec = 1000000};
  timer_t timer = NULL;
  EXPECT(sigaction(SIGVTALRM, &action, NULL) == 0);
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  EXPECT(timer_settime(timer, 0, &period, NULL) == 0);
}

double seconds_now(void) {
  struct timespec now;
  EXPECT(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sleep_ms(int milliseconds) {
  struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
  while (nanosleep(&left, &left) != 0) EXPECT(errno == EINTR);
}

static const Scenario* find_scenario(const char* name) {
  const Scenario* lists[] = {abi_scenarios, traffic_scenarios, ending_scenarios};
  for (size_t i = 0; i < sizeof lists / sizeof lists[0]; ++i) {
    for (const Scenario* scenario = lists[i]; scenario->name != NULL; ++scenario) {
      if (strcmp(scenario->name, name) == 0) return scenario;
    }
  }
  return NULL;
}

/* Registered before MP_start, so it runs after the library's own exit handlers. */
static void quit_at_exit(void) { rt_quit(0); }

int main(int argc, char** argv) {
  if (argc > 2 && strcmp(argv[2], "probe_before_start") == 0) rt_probe();
  if (argc > 2 && strcmp(argv[2], "exit_with_queue") == 0) EXPECT(atexit(quit_at_exit) == 0);

  rt_start(&argc, &argv);
  EXPECT(argc >= 3 && argv[argc] == NULL);
  flag_directory = open(argv[2], O_DIRECTORY);
  EXPECT(flag_directory >= 0);
  for (int i = 3; i < argc && rt_is_main(); ++i) printf("[%s]", argv[i]);

  const Scenario* scenario = find_scenario(argv[1]);
  EXPECT(scenario != NULL);
  scenario->run();
  return 0;
}
