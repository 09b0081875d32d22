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

static void await_request(int begun, mpsystem_request** request) {
  EXPECT(begun == 0);
  for (int over; (over = mpsystem_test(job, *request)) != 1;) {
    EXPECT(over == 0 && await_event() == MPSYSTEM_EVENT_WOKEN);
  }
  EXPECT_ERROR(mpsystem_test(job, *request), "request");
}

static void check_shares(void) {
  uint32_t all[most_pes] = {0};
  uint32_t in[most_pes] = {0};
  uint32_t word = 0;
  EXPECT(mpsystem_all_gather(job, &pe, sizeof pe, all) == 0 && all[count - 1] == count);
  EXPECT(mpsystem_scatter(job, pe == 1 ? all : NULL, &word, sizeof word, 1) == 0 && word == pe);
  EXPECT(mpsystem_all_to_all(job, all, in, sizeof pe) == 0 && in[0] == pe && in[count - 1] == pe);
}

/* The group has every PE, last first. */
static void check_group(mpsystem_group* group) {
  mpsystem_request* request = NULL;
  mpsystem_request* barrier = NULL;
  uint32_t all[most_pes] = {0};
  uint32_t in[most_pes] = {0};
  uint32_t word = pe;
  const size_t size = sizeof word;
  int base = 10;
  int digits = (int)pe;
  EXPECT(mpsystem_begin_barrier(job, NULL, &barrier) == 0);
  await_request(mpsystem_begin_all_reduce(job, group, &digits, 1, sizeof digits, append_digits,
                                          &base, &request),
                &request);
  EXPECT(digits == (count == 3 ? 321 : 1) && mpsystem_finish(job, barrier) == 0);
  digits = (int)pe;
  await_request(mpsystem_begin_reduce(job, group, &digits, 1, sizeof digits, append_digits, &base,
                                      1, &request),
                &request);
  EXPECT(digits == (pe == 1 && count == 3 ? 321 : (int)pe));
  await_request(mpsystem_begin_broadcast(job, group, &word, size, count, &request), &request);
  EXPECT(word == count);
  await_request(mpsystem_begin_gather(job, group, &pe, size, in, 1, &request), &request);
  EXPECT(in[0] == (pe == 1 ? count : 0));
  await_request(mpsystem_begin_all_gather(job, group, &pe, size, all, &request), &request);
  await_request(mpsystem_begin_scatter(job, group, all, &word, size, 1, &request), &request);
  await_request(mpsystem_begin_all_to_all(job, group, all, in, size, &request), &request);
  EXPECT(all[0] == count && word == pe && in[0] == pe && in[count - 1] == pe);
}

/* PE n has n letters. */
static void check_uneven_shares(void) {
  mpsystem_request* request = NULL;
  const size_t sizes[] = {1, 2, 3};
  const size_t own_sizes[] = {pe, pe, pe};
  const char* const letters = count == 3 ? "abbccc" : "a";
  const char* const mine = letters + pe * (pe - 1) / 2;
  char all[4][10] = {{0}};
  await_request(mpsystem_begin_uneven_gather(job, NULL, mine, pe, all[0], pe == 1 ? sizes : NULL, 1,
                                             &request),
                &request);
  await_request(mpsystem_begin_uneven_all_gather(job, NULL, mine, pe, all[1], sizes, &request),
                &request);
  await_request(mpsystem_begin_uneven_scatter(job, NULL, letters, sizes, all[2], pe, 1, &request),
                &request);
  await_request(
      mpsystem_begin_uneven_all_to_all(job, NULL, letters, sizes, all[3], own_sizes, &request),
      &request);
  EXPECT(strcmp(all[0], pe == 1 ? letters : "") == 0 && strcmp(all[1], letters) == 0);
  EXPECT(strspn(all[2], (char[]){*mine, 0}) == pe && strspn(all[3], all[2]) == (size_t)pe * count);
}

static void check_groups(void) {
  const uint32_t backwards[] = {3, 2, 1};
  mpsystem_group* group = NULL;
  EXPECT_ERROR(mpsystem_group_create(job, backwards, 0, 7, &group), "not one of the members");
  EXPECT(mpsystem_group_create(job, backwards + 3 - count, count, 7, &group) == 0);
  check_group(group);
  EXPECT(mpsystem_group_use_termination(job, group, NULL, 0) == 0);
  for (int over; (over = mpsystem_group_idle(job, group)) != 1; await_event()) EXPECT(over == 0);
  EXPECT(mpsystem_group_destroy(job, group) == 0);
  EXPECT_ERROR(mpsystem_group_destroy(job, group), "group");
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
  check_shares();
  check_uneven_shares();
  check_groups();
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
