/* Scenarios that pass messages and end normally. */
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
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

  post_to_self(5, 4 * WORDS_PER_MIB);
  EXPECT(receive_until_no(4 * WORDS_PER_MIB) == 4);
  EXPECT(receive_until_no(4 * WORDS_PER_MIB) == 1);

  post_to_self(1, 1); /* it is messages that count, not probes */
  for (int i = 0; i < 1000; ++i) EXPECT(rt_probe());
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
    {"timer", timer},
    {NULL, NULL},
};
