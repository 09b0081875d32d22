/* Counts the primes below 20 million. The main PE hands out ranges, and hands a lost worker's range
 * to another. Run it with `mprun --survive`, and kill a worker. */
#include <mpsystem_c.h>
#include <stdio.h>
#include <stdlib.h>

enum { task_opcode = 1, result_opcode, peer_opcode };
enum { range_length = 100000, range_count = 200 };
enum { to_do = 0, done = -1 }; /* any other range is with the PE of that number */

typedef union message {
  int number;
  mpsystem_notice notice;
  mpsystem_peer_event event;
} message;

static int check(mpsystem_job* job, int result) {
  if (result >= 0) return result;
  fprintf(stderr, "%s\n", mpsystem_error(job));
  mpsystem_quit(job, 1);
  exit(1);
}

static int count_primes(int range) {
  int count = 0;
  for (int number = range * range_length; number < (range + 1) * range_length; ++number) {
    int divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (number >= 2 && divisor * divisor > number) ++count;
  }
  return count;
}

/* Quits on the notice that ends the job. */
static mpsystem_envelope receive(mpsystem_job* job, message* into) {
  mpsystem_envelope from;
  check(job, mpsystem_recv(job, into, sizeof *into, &from));
  if (from.opcode == MPSYSTEM_MAX_OPCODE) exit(mpsystem_quit(job, 0));
  return from;
}

static void work(mpsystem_job* job) {
  for (message got;;) {
    if (receive(job, &got).opcode != task_opcode) continue;
    const int count = count_primes(got.number);
    check(job, mpsystem_send(job, MPSYSTEM_MAIN_PE, result_opcode, &count, sizeof count));
  }
}

/* The first range in that state, or -1. */
static int find(const int* ranges, int state) {
  for (int range = 0; range < range_count; ++range) {
    if (ranges[range] == state) return range;
  }
  return -1;
}

/* Returns whether any worker is up or on its way. */
static int hand_out(mpsystem_job* job, int* ranges) {
  int has_workers = 0;
  for (int pe = 2; pe <= mpsystem_pe_count(job); ++pe) {
    const int is_up = check(job, mpsystem_is_up(job, (uint32_t)pe));
    has_workers |= is_up | check(job, mpsystem_is_expected(job, (uint32_t)pe));
    const int range = find(ranges, to_do);
    if (!is_up || range < 0 || find(ranges, pe) >= 0) continue;
    check(job, mpsystem_send(job, (uint32_t)pe, task_opcode, &range, sizeof range));
    ranges[range] = pe;
  }
  return has_workers;
}

static int farm(mpsystem_job* job) {
  int ranges[range_count] = {to_do};
  int total = 0;
  for (int left = range_count; left > 0;) {
    mpsystem_envelope from;
    if (!hand_out(job, ranges) && !check(job, mpsystem_probe(job, &from))) {
      const int range = find(ranges, to_do);
      total += count_primes(range);
      ranges[range] = done;
      --left;
      continue;
    }
    /* A result comes before the news of its sender's loss, or never. So none is counted twice. */
    message got;
    from = receive(job, &got);
    const int range = find(ranges, (int)from.sender);
    if (range >= 0) ranges[range] = from.opcode == result_opcode ? done : to_do;
    if (from.opcode != result_opcode) continue;
    total += got.number;
    --left;
  }
  return total;
}

int main(void) {
  mpsystem_job* job = mpsystem_create();
  check(job, mpsystem_set_peer_opcode(job, peer_opcode));
  check(job, mpsystem_start(job));
  check(job, mpsystem_sync(job));
  if (mpsystem_this_pe(job) != MPSYSTEM_MAIN_PE) work(job);
  printf("%d primes below %d\n", farm(job), range_count * range_length);
  const int status = mpsystem_quit(job, 0);
  mpsystem_destroy(job);
  return status;
}
