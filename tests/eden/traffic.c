/* Scenarios that pass messages and end normally. */
#define _GNU_SOURCE
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/eden/runtime.h"

static void order(void) {
  const int pes = rt_pes();
  const bool is_main = rt_is_main();
  rt_sync();
  EXPECT(is_main == (rt_this_pe() == 1));
  printf("PE %d of %d\n", rt_this_pe(), pes);
  finish_together();
  EXPECT(rt_pes() == 0);
}

static void nothing(void) {
  rt_sync();
  finish_together();
}

/* All have arrived before any is read, so one that could overtake would. */
static void opcodes(void) {
  rt_sync();
  if (!rt_is_main()) await_flag("sent");
  for (int opcode = PP_READY; opcode <= LAST_OPCODE; ++opcode) {
    if (opcode == PP_FINISH) continue;
    (rt_is_main() ? send_numbered : expect_numbered)(3 - rt_this_pe(), opcode, opcode, 1);
  }
  raise_flag("sent");
  finish_together();
}

static void sizes(void) {
  const int words[] = {0, SMALLEST_PACKET, 10 * WORDS_PER_MIB, 1, 24 * WORDS_PER_MIB + 1};
  rt_sync();
  for (int i = 0; i < (int)(sizeof words / sizeof words[0]); ++i) {
    (rt_is_main() ? send_numbered : expect_numbered)(3 - rt_this_pe(), PP_DATA, i, words[i]);
  }
  finish_together();
}

/* The burst goes out while its receiver is not reading. Then `advance` alone must deliver it. */
static void terminate_advanced_by(void (*advance)(void)) {
  rt_sync();
  if (rt_is_main()) {
    send_terminate_burst(2);
    raise_flag("sent");
    while (advance != NULL && !flag_is_up("received")) advance();
  } else {
    await_flag("sent");
    expect_terminate_burst(1);
    raise_flag("received");
  }
  finish_together();
}

static void probe_once(void) { rt_probe(); }
static void terminate_then_probe(void) { terminate_advanced_by(probe_once); }
static void terminate_then_recv(void) { terminate_advanced_by(NULL); }

/* The receiver makes room all the time, so data would slip into it if it could. */
static void terminate_then_data(void) {
  rt_sync();
  if (rt_is_main()) send_terminate_burst(2);
  if (!rt_is_main()) await_flag("sent");
  raise_flag("sent");
  if (!rt_is_main()) expect_terminate_burst(1);
  (rt_is_main() ? send_numbered : expect_numbered)(3 - rt_this_pe(), PP_DATA, 0, 1);
  finish_together();
}

static void terminate_then_quit(void) {
  rt_sync();
  if (rt_is_main()) {
    await_flag("sent");
    expect_terminate_burst(2);
    expect_finish(2, 0);
  } else {
    send_terminate_burst(1);
    raise_flag("sent");
  }
  rt_quit(0);
}

/* PE 2 reads nothing until PE 3 has all of its own messages. */
static void terminate_to_two_peers(void) {
  rt_sync();
  if (rt_is_main()) {
    send_terminate_burst(2);
    send_terminate_burst(3);
    raise_flag("turn of 3");
    send_numbered(3, PP_DATA, 0, 1);
  } else if (rt_this_pe() == 3) {
    await_flag("turn of 3");
    expect_terminate_burst(1);
    expect_numbered(1, PP_DATA, 0, 1);
    raise_flag("turn of 2");
  } else {
    await_flag("turn of 2");
    expect_terminate_burst(1);
  }
  finish_together();
}

static void own_pe(void) {
  rt_sync();
  send_numbered(rt_this_pe(), PP_RFORK, 7, WORDS_PER_MIB);
  send_terminate_burst(rt_this_pe());
  EXPECT(rt_probe());
  expect_numbered(rt_this_pe(), PP_RFORK, 7, WORDS_PER_MIB);
  expect_terminate_burst(rt_this_pe());
  if (rt_is_main()) raise_flag("done");
  await_flag("done");
  finish_together();
}

static void idle(void) {
  rt_sync();
  if (rt_is_main()) {
    await_flag("blocked");
    sleep_ms(300);
    send_numbered(2, PP_DATA, 0, 1);
  } else {
    for (int i = 0; i < 10000; ++i) EXPECT(!rt_probe());
    raise_flag("blocked");
    const clock_t before = clock();
    expect_numbered(1, PP_DATA, 0, 1);
    EXPECT(clock() - before < CLOCKS_PER_SEC / 10); /* processor time, which load does not add to */
  }
  finish_together();
}

static void post_to_self(int count, int words) {
  for (int i = 0; i < count; ++i) send_numbered(1, PP_DATA, 0, words);
}

/* As Eden's scheduler does. */
static int receive_until_no(int words) {
  int count = 0;
  for (; rt_probe(); ++count) expect_numbered(1, PP_DATA, 0, words);
  return count;
}

static void starvation(void) {
  rt_sync();
  post_to_self(600, 1);
  EXPECT(receive_until_no(1) == 256);
  EXPECT(receive_until_no(1) == 256);
  EXPECT(receive_until_no(1) == 88);
  post_to_self(256, 1); /* the honest no above started the count again */
  EXPECT(receive_until_no(1) == 256);

  post_to_self(1, 1); /* it is messages that count, not probes */
  for (int i = 0; i < 1000; ++i) EXPECT(rt_probe());
  rt_quit(0);
}

static double cpu_seconds(void) {
  struct timespec now;
  EXPECT(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

enum { LARGE = 4 * WORDS_PER_MIB };

static void pause_for_threads(void) {
  rt_sync();
  post_to_self(13, LARGE);
  for (int i = 0; i < 4; ++i) expect_numbered(1, PP_DATA, 0, LARGE);
  const double cpu_before = cpu_seconds();
  const double wall_before = seconds_now();
  while (!rt_probe()) continue;
  EXPECT(cpu_seconds() - cpu_before >= 0.020 || seconds_now() - wall_before >= 1);
  EXPECT(receive_until_no(LARGE) == 4);

  expect_numbered(1, PP_DATA, 0, LARGE); /* as a scheduler with nothing to run does */
  EXPECT(receive_until_no(LARGE) == 3);

  send_numbered(1, PP_FINISH, 0, 2);
  EXPECT(rt_probe());
  expect_numbered(1, PP_FINISH, 0, 2);
  rt_quit(0);
}

static long page_faults(void) {
  struct rusage usage;
  EXPECT(getrusage(RUSAGE_THREAD, &usage) == 0);
  return usage.ru_minflt;
}

/* As Eden does for every message. The first time must touch new pages. */
static void packing(void) {
  rt_sync();
  long faults = 0;
  for (int round = 0; round < 10; ++round) {
    const long before = page_faults();
    volatile char* const buffer = malloc(40 << 20);
    EXPECT(buffer != NULL);
    buffer[20 << 20] = 1;
    free((void*)buffer);
    if (round > 0) faults += page_faults() - before;
  }
  printf("%s", faults == 0 ? "kept" : "returned");
  rt_quit(0);
}

static volatile sig_atomic_t ticked = 0;
static void tick(int signal_number) { ticked = signal_number; }

/* Each PE in turn keeps the other waiting: in sync, in send, in recv and in quit. */
static void timer(void) {
  start_ticking(tick);
  if (rt_is_main()) sleep_ms(20);
  rt_sync();
  if (rt_is_main()) {
    sleep_ms(20);
    for (int i = 0; i < 20; ++i) expect_numbered(2, PP_DATA, i, WORDS_PER_MIB);
    sleep_ms(20);
    send_numbered(2, PP_DATA, 0, 1);
    expect_finish(2, 0);
    sleep_ms(20);
  } else {
    for (int i = 0; i < 20; ++i) send_numbered(1, PP_DATA, i, WORDS_PER_MIB);
    expect_numbered(1, PP_DATA, 0, 1);
  }
  rt_quit(0);
  EXPECT(ticked == SIGVTALRM);
}

const Scenario traffic_scenarios[] = {
    {"order", order},
    {"nothing", nothing},
    {"opcodes", opcodes},
    {"sizes", sizes},
    {"terminate_then_probe", terminate_then_probe},
    {"terminate_then_recv", terminate_then_recv},
    {"terminate_then_data", terminate_then_data},
    {"terminate_then_quit", terminate_then_quit},
    {"terminate_to_two_peers", terminate_to_two_peers},
    {"own_pe", own_pe},
    {"idle", idle},
    {"starvation", starvation},
    {"pause_for_threads", pause_for_threads},
    {"packing", packing},
    {"timer", timer},
    {NULL, NULL},
};
