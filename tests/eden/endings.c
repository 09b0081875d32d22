/* Scenarios about the ways in which a job ends. */
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/eden/runtime.h"

/* What Eden's scheduler does on PP_FINISH. Status 0 leaves the job's status to the other PE. */
static void obey_finish(int sender, int error) {
  expect_finish(sender, error);
  rt_quit(0);
}

/* PE 2 makes a call that must end the job. */
static void misuse(int pe, int opcode) {
  rt_sync();
  if (!rt_is_main()) offer_numbered(pe, opcode, 0, 1);
  obey_finish(2, 254);
}

static void no_such_pe(void) { misuse(3, PP_TERMINATE); }
static void reserved_opcode(void) { misuse(1, 240); }

static void send_before_sync(void) { offer_numbered(1, PP_DATA, 0, 1); }

static void over_capacity(void) {
  int64_t into[SMALLEST_PACKET];
  rt_sync();
  if (rt_is_main()) {
    send_numbered(2, PP_DATA, 0, 10);
    obey_finish(2, 254);
  } else {
    rt_recv(into, SMALLEST_PACKET);
  }
}

static void worker_quits_first(void) {
  rt_sync();
  if (rt_this_pe() == 2) {
    send_numbered(1, PP_DATA, 5, 1);
    rt_quit(0);
  } else if (rt_is_main()) {
    expect_numbered(2, PP_DATA, 5, 1);
    obey_finish(2, 0);
  } else {
    obey_finish(1, 0);
  }
}

/* At this pace the data would last PE 2 for 20 seconds. */
static void finish_overtakes(void) {
  enum { COUNT = 2000 };
  rt_sync();
  if (rt_is_main()) {
    for (int i = 0; i < COUNT; ++i) send_numbered(2, PP_DATA, i, 0);
    raise_flag("sent");
  } else {
    int64_t into[2];
    await_flag("sent");
    for (int count = 1; rt_recv(into, 2).opcode != PP_FINISH; ++count) {
      EXPECT(count < COUNT);
      sleep_ms(10);
    }
  }
  rt_quit(0);
}

static void fail_on(int pe) {
  rt_sync();
  if (rt_this_pe() == pe) {
    rt_quit(7);
    exit(7);
  }
  obey_finish(pe, 7);
}

static void main_fails(void) { fail_on(1); }
static void worker_fails(void) { fail_on(2); }

static void quit_before_sync(void) {
  rt_quit(1);
  EXPECT(rt_pes() == 0);
  exit(1);
}

static void calls_after_quit(void) {
  rt_sync();
  finish_together();
  rt_quit(5);
  EXPECT(offer_numbered(1, PP_TERMINATE, 0, 1));
  EXPECT(!rt_probe());
  EXPECT(rt_pes() == 0);
}

static void recv_after_quit(void) {
  rt_sync();
  rt_quit(0);
  rt_recv(NULL, 0);
}

static void quit_with_queue(void) {
  rt_sync();
  if (rt_is_main()) {
    send_terminate_burst(2);
    raise_flag("sent");
    rt_quit(0);
  } else {
    await_flag("sent");
    obey_finish(1, 0);
  }
}

static void quit_and_exit(int signal_number) {
  (void)signal_number;
  rt_quit(0); /* NOLINT(bugprone-signal-handler): Eden does this on a second Ctrl-C */
  _exit(0);
}

static void signal_between_calls(void) {
  rt_sync();
  if (rt_is_main()) {
    EXPECT(signal(SIGINT, quit_and_exit) != SIG_ERR);
    EXPECT(raise(SIGINT) == 0);
  }
  obey_finish(1, 0);
}

/* Counting ticks rather than time means that a PE which was not running is not yet interrupted. */
static void quit_on_a_later_tick(int signal_number) {
  static volatile sig_atomic_t ticks = 0;
  if (++ticks == 50) quit_and_exit(signal_number);
}

static void signal_within_recv(void) {
  rt_sync();
  if (!rt_is_main()) start_ticking(quit_on_a_later_tick);
  obey_finish(1, 0);
}

/* PE 1 reads nothing, so PE 2's quit is still waiting to deliver its queue. */
static void signal_within_quit(void) {
  rt_sync();
  if (rt_is_main()) await_flag("never");
  send_terminate_burst(1);
  start_ticking(quit_on_a_later_tick);
  rt_quit(0);
}

/* A child that delivered its copy of the queue would duplicate messages, or hang. */
static void quit_in_child(void) {
  rt_sync();
  if (rt_is_main()) {
    await_flag("forked");
    expect_terminate_burst(2);
  } else {
    send_terminate_burst(1);
    const pid_t child = fork();
    if (child == 0) {
      rt_quit(0);
      exit(0);
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    raise_flag("forked");
  }
  finish_together();
}

/* The child's message is dropped, and its receive ends it alone. */
static void calls_in_child(void) {
  rt_sync();
  if (rt_is_main()) {
    const pid_t child = fork();
    if (child == 0) {
      int64_t into[SMALLEST_PACKET];
      offer_numbered(2, PP_DATA, 0, 1);
      EXPECT(!rt_probe());
      rt_recv(into, SMALLEST_PACKET);
      exit(0);
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 254);
    rt_quit(0);
  } else {
    obey_finish(1, 0);
  }
}

static void main_exits(void) {
  rt_sync();
  if (!rt_is_main()) obey_finish(1, 0);
}

static void worker_exits(void) {
  rt_sync();
  if (rt_is_main()) obey_finish(2, 1);
}

static void exit_before_sync(void) {}

static void exit_with_queue(void) {
  rt_sync();
  if (rt_is_main()) {
    await_flag("sent");
    obey_finish(2, 1);
  } else {
    send_terminate_burst(1);
    raise_flag("sent");
  }
}

const Scenario ending_scenarios[] = {
    {"no_such_pe", no_such_pe},
    {"reserved_opcode", reserved_opcode},
    {"send_before_sync", send_before_sync},
    {"over_capacity", over_capacity},
    {"worker_quits_first", worker_quits_first},
    {"finish_overtakes", finish_overtakes},
    {"main_fails", main_fails},
    {"worker_fails", worker_fails},
    {"quit_before_sync", quit_before_sync},
    {"calls_after_quit", calls_after_quit},
    {"recv_after_quit", recv_after_quit},
    {"quit_with_queue", quit_with_queue},
    {"signal_between_calls", signal_between_calls},
    {"signal_within_recv", signal_within_recv},
    {"signal_within_quit", signal_within_quit},
    {"quit_in_child", quit_in_child},
    {"calls_in_child", calls_in_child},
    {"main_exits", main_exits},
    {"worker_exits", worker_exits},
    {"exit_before_sync", exit_before_sync},
    {"exit_with_queue", exit_with_queue},
    {NULL, NULL},
};
