/* services [embedded]: calls the services, and a concurrent job from several threads. The main PE
 * prints "ok". */
#include <math.h>
#include <mpsystem_embed.h>
#include <mpsystem_services.h>
#include <poll.h>
#include <pthread.h>

#include "tests/c/expect.h"

enum { task_opcode = 1, most_pes = 8 };

static uint32_t pe, count;

static uint32_t next_pe(void) { return pe % count + 1; }

/* It does not commute. */
static void append_digits(const void* left, const void* right, void* result, size_t length,
                          void* base) {
  for (size_t at = 0; at < length; ++at) {
    int shift = 1;
    while (shift <= ((const int*)right)[at]) shift *= *(const int*)base;
    ((int*)result)[at] = ((const int*)left)[at] * shift + ((const int*)right)[at];
  }
}

static void check_collectives(void) {
  EXPECT(mpsystem_barrier(job) == 0);
  uint32_t word = pe;
  EXPECT(mpsystem_broadcast(job, &word, sizeof word, count) == 0 && word == count);
  EXPECT_ERROR(mpsystem_broadcast(job, &word, sizeof word, 0), "no PE 0");
  EXPECT_ERROR(mpsystem_broadcast(job, NULL, 1, 1), "null pointer");

  uint32_t all[most_pes] = {0};
  EXPECT(mpsystem_gather(job, &pe, sizeof pe, pe == count ? all : NULL, count) == 0);
  EXPECT(pe != count || (all[0] == 1 && all[count - 1] == count));

  int64_t sums[] = {pe, 1};
  EXPECT(mpsystem_all_reduce(job, sums, 2, sizeof *sums, mpsystem_sum_int64, NULL) == 0);
  EXPECT(sums[0] == count * (count + 1) / 2 && sums[1] == count);
  double most[] = {pe, pe == 1 ? (double)NAN : 0};
  EXPECT(mpsystem_all_reduce(job, most, 2, sizeof *most, mpsystem_max_double, NULL) == 0);
  EXPECT(most[0] == count && isnan(most[1]));
  int base = 10;
  int digits = (int)pe;
  EXPECT(mpsystem_reduce(job, &digits, 1, sizeof digits, append_digits, &base, 1) == 0);
  EXPECT(digits == (pe == 1 && count == 3 ? 123 : (int)pe));
  EXPECT_ERROR(mpsystem_reduce(job, &digits, 1, 4, NULL, NULL, 1), "null pointer");
  EXPECT_ERROR(mpsystem_reduce(job, &digits, SIZE_MAX, 4, append_digits, NULL, 1), "too long");
}

/* As an event loop waits. */
static int await_event(void) {
  struct pollfd source = {.fd = mpsystem_fd(job), .events = POLLIN};
  int event = 0;
  while ((event = mpsystem_wait(job, 0)) == MPSYSTEM_EVENT_TIMEOUT)
    EXPECT(poll(&source, 1, -1) == 1);
  return event;
}

static void add_size(void* total, uint32_t from, const void* message, size_t size) {
  EXPECT(from % count + 1 == pe && memcmp(message, "hello", size) == 0);
  *(size_t*)total += size;
}

static void check_active_messages(void) {
  static size_t total;
  EXPECT_ERROR(mpsystem_quiesce(job), "mpsystem_use_active_messages has not been called");
  EXPECT(mpsystem_use_active_messages(job, MPSYSTEM_ACTIVE_ENDS_WAIT) == 0);
  const int handler = mpsystem_add_handler(job, add_size, &total);
  EXPECT_ERROR(mpsystem_send_active(job, 1, handler + 1, "", 0), "no handler");
  for (size_t round = 1; round <= 20; ++round) {
    EXPECT(mpsystem_send_active(job, next_pe(), handler, "hello", 5) == 0);
    for (EXPECT(mpsystem_poll_active(job) == 0); total < 5 * round; mpsystem_poll_active(job)) {
      EXPECT(await_event() == MPSYSTEM_EVENT_WOKEN);
    }
  }
  EXPECT(mpsystem_quiesce(job) == 0 && total == 100);
}

/* One task goes ten times round the PEs. */
static void check_termination(void) {
  const uint32_t opcodes[] = {task_opcode};
  EXPECT(mpsystem_use_termination(job, opcodes, 1) == 0);
  uint32_t hops = 10 * count;
  uint32_t served = 0;
  if (pe == 1) EXPECT(mpsystem_send(job, next_pe(), task_opcode, &hops, sizeof hops) == 0);
  for (int over; (over = mpsystem_idle(job)) != 1;) {
    mpsystem_envelope envelope;
    EXPECT(over == 0);
    if (await_event() != MPSYSTEM_EVENT_MESSAGE) continue;
    EXPECT(mpsystem_recv(job, &hops, sizeof hops, &envelope) == 0);
    ++served;
    if (--hops > 0) EXPECT(mpsystem_send(job, next_pe(), task_opcode, &hops, sizeof hops) == 0);
  }
  EXPECT(served == 10 && mpsystem_barrier(job) == 0);
}

static void* lend_and_borrow(void* wrong_pe) {
  char cause[32];
  snprintf(cause, sizeof cause, "send to PE %u:", *(uint32_t*)wrong_pe);
  for (int round = 0; round < 500; ++round) {
    void* buffer = NULL;
    const void* payload = NULL;
    mpsystem_envelope envelope;
    EXPECT(mpsystem_send(job, *(uint32_t*)wrong_pe, task_opcode, "", 0) == MPSYSTEM_ERROR);
    EXPECT(mpsystem_loan(job, next_pe(), 10000, &buffer) == 0);
    memcpy(buffer, "lent", 5);
    EXPECT(mpsystem_send_loan(job, buffer, task_opcode, 10000) == 0);
    EXPECT(mpsystem_borrow(job, &payload, &envelope) == 0 && strcmp(payload, "lent") == 0);
    EXPECT(mpsystem_return(job, payload) == 0 && strstr(mpsystem_error(job), cause) != NULL);
  }
  return NULL;
}

static void check_threads(void) {
  uint32_t wrong_pes[] = {100, 200};
  pthread_t other;
  EXPECT(pthread_create(&other, NULL, lend_and_borrow, &wrong_pes[0]) == 0);
  lend_and_borrow(&wrong_pes[1]);
  EXPECT(pthread_join(other, NULL) == 0 && mpsystem_barrier(job) == 0);

  mpsystem_counters counters = {.sleeps = 77};
  EXPECT(mpsystem_get_counters(job, &counters, offsetof(mpsystem_counters, sleeps)) == 0);
  EXPECT((count == 1 || counters.frames_sent >= 1000) && counters.sleeps == 77);
}

int main(int argc, char** argv) {
  job = mpsystem_create();
  int level = 0;
  if (argc > 1) {
    EXPECT(MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level) == MPI_SUCCESS);
    EXPECT(mpsystem_set_communicator(job, MPI_COMM_SELF) == 0);
  }
  EXPECT_ERROR(mpsystem_barrier(job), "mpsystem_use_services has not been called");
  EXPECT(mpsystem_use_services(job) == 0 && mpsystem_set_concurrent(job) == 0);
  EXPECT(mpsystem_start(job) == 0 && mpsystem_sync(job) == 0);
  EXPECT_ERROR(mpsystem_set_concurrent(job), "already");
  pe = (uint32_t)mpsystem_this_pe(job);
  count = (uint32_t)mpsystem_pe_count(job);

  check_collectives();
  check_active_messages();
  check_termination();
  check_threads();
  EXPECT(pe == count || mpsystem_barrier(job) == MPSYSTEM_INTERRUPTED);
  if (pe == MPSYSTEM_MAIN_PE) EXPECT(fputs("ok\n", stdout) >= 0 && fflush(stdout) == 0);

  const int status = mpsystem_quit_together(job);
  mpsystem_destroy(job);
  if (argc > 1) EXPECT(MPI_Finalize() == MPI_SUCCESS);
  return status;
}
