/* checks BACKEND ERROR: calls every function of the C API, rightly and wrongly, on every PE. Each
 * prints "ok". The last PE then quits with ERROR. */
#include <pthread.h>

#include "tests/c/expect.h"

enum { data_opcode = 1, system_opcode = 2, notice_opcode = 3 };

static void check_start(const char* backend) {
  EXPECT(mpsystem_sync(NULL) == MPSYSTEM_ERROR && strstr(mpsystem_error(NULL), "null") != NULL);
  EXPECT_ERROR(mpsystem_sync(job), "mpsystem_start has not been called");
  EXPECT_ERROR(mpsystem_set_backend(job, NULL), "null pointer");

  EXPECT(mpsystem_set_backend(job, backend) == 0);
  EXPECT(mpsystem_set_main_rank(job, 0) == 0);
  EXPECT(mpsystem_set_notice_opcode(job, notice_opcode) == 0);
  EXPECT(mpsystem_add_system_opcode(job, system_opcode) == 0);
  EXPECT(mpsystem_name_opcode(job, data_opcode, "data") == 0);
  if (mpsystem_start(job) != 0) {
    fprintf(stderr, "%s\n", mpsystem_error(job));
    exit(1);
  }
  EXPECT_ERROR(mpsystem_start(job), "already");
  EXPECT_ERROR(mpsystem_add_system_opcode(job, data_opcode), "already");
  EXPECT(mpsystem_sync(job) == 0);
}

static void check_misuse(uint32_t pe, uint32_t count) {
  char named[32];
  snprintf(named, sizeof named, "PE %u:", pe);
  mpsystem_envelope envelope;
  EXPECT(mpsystem_host_of(job, MPSYSTEM_MAIN_PE) == 0);
  EXPECT_ERROR(mpsystem_host_of(job, 0), "no PE 0");
  EXPECT_ERROR(mpsystem_host_of(job, count + 1), named);
  EXPECT_ERROR(mpsystem_send(job, count + 1, data_opcode, "", 0), named);
  EXPECT_ERROR(mpsystem_try_send(job, pe, 1000, "", 0), "opcode");
  EXPECT_ERROR(mpsystem_send(job, pe, data_opcode, "", MPSYSTEM_MAX_MESSAGE_SIZE + 1U), named);
  EXPECT_ERROR(mpsystem_send(job, pe, data_opcode, NULL, 1), "null pointer");
  EXPECT_ERROR(mpsystem_recv(job, NULL, 1, &envelope), "null pointer");
  EXPECT_ERROR(mpsystem_probe(job, NULL), "null pointer");
}

static void* wake_job(void* unused) {
  mpsystem_wake(job);
  return unused;
}

/* These expect silence, so they run on the main PE before it lets the others send. */
static void check_alone(void) {
  mpsystem_envelope envelope;
  char text[8];
  EXPECT(mpsystem_probe(job, &envelope) == 0);
  EXPECT(mpsystem_wait(job, 1000) == MPSYSTEM_EVENT_TIMEOUT);
  pthread_t waker;
  EXPECT(pthread_create(&waker, NULL, wake_job, NULL) == 0);
  EXPECT(mpsystem_wait(job, MPSYSTEM_FOREVER) == MPSYSTEM_EVENT_WOKEN);
  EXPECT(pthread_join(waker, NULL) == 0);

  EXPECT(mpsystem_try_send(job, MPSYSTEM_MAIN_PE, data_opcode, "later", 6) == 1);
  EXPECT(mpsystem_send(job, MPSYSTEM_MAIN_PE, system_opcode, NULL, 0) == 0);
  EXPECT(mpsystem_wait(job, MPSYSTEM_FOREVER) == MPSYSTEM_EVENT_MESSAGE);
  EXPECT(mpsystem_recv(job, NULL, 0, &envelope) == 0 && envelope.opcode == system_opcode);
  EXPECT(mpsystem_probe(job, &envelope) == 1 && envelope.size == 6);
  envelope.size = 0;
  EXPECT(mpsystem_recv(job, text, 5, &envelope) == MPSYSTEM_TOO_SMALL && envelope.size == 6);
  EXPECT(mpsystem_recv(job, text, sizeof text, &envelope) == 0 && strcmp(text, "later") == 0);
}

static void check_loans(uint32_t pe) {
  mpsystem_envelope envelope;
  char text[] = "stray";
  void* buffer = NULL;
  void* other = NULL;
  const void* payload = NULL;
  const struct iovec parts[] = {{text, 2}, {NULL, 0}, {text + 3, 3}};
  EXPECT(mpsystem_loan(job, pe, 8, &buffer) == 0 && mpsystem_try_loan(job, pe, 0, &other) == 1);
  EXPECT(mpsystem_sendv(job, pe, data_opcode, parts, 3) == 0);
  memcpy(buffer, "lent", 5);
  EXPECT_ERROR(mpsystem_send_loan(job, buffer, data_opcode, 9), "capacity of 8");
  EXPECT_ERROR(mpsystem_send_loan(job, buffer, system_opcode, 5), "system opcode");
  EXPECT_ERROR(mpsystem_send_loan(job, text, data_opcode, 5), "not on loan");
  EXPECT(mpsystem_send_loan(job, buffer, data_opcode, 5) == 0);
  EXPECT_ERROR(mpsystem_send_loan(job, buffer, data_opcode, 5), "not on loan");
  EXPECT_ERROR(mpsystem_return(job, other), "not borrowed");
  EXPECT(mpsystem_cancel_loan(job, other) == 0);
  EXPECT_ERROR(mpsystem_cancel_loan(job, other), "not on loan");
  EXPECT_ERROR(mpsystem_loan(job, pe, 8, NULL), "null pointer");
  EXPECT_ERROR(mpsystem_try_sendv(job, pe, data_opcode, NULL, 1), "null pointer");

  EXPECT(mpsystem_borrow(job, &payload, &envelope) == 0 && envelope.size == 5);
  EXPECT(strcmp(payload, "stay") == 0 && mpsystem_return(job, payload) == 0);
  EXPECT_ERROR(mpsystem_return(job, payload), "not borrowed");
  /* These two are held until the job is destroyed. */
  EXPECT(mpsystem_borrow(job, &payload, &envelope) == 0 && strcmp(payload, "lent") == 0);
  EXPECT(mpsystem_loan(job, (uint32_t)mpsystem_pe_count(job), 100000, &buffer) == 0);
}

static void send_to_next(uint32_t pe, uint32_t count) {
  EXPECT(mpsystem_send(job, pe % count + 1, data_opcode, &pe, sizeof pe) == 0);
  EXPECT(mpsystem_flush(job) == 0 && mpsystem_flush_for(job, 0) == 1);
}

static void check_ring(uint32_t pe, uint32_t count) {
  mpsystem_envelope envelope;
  uint32_t before = 0;
  if (pe == MPSYSTEM_MAIN_PE) send_to_next(pe, count);
  EXPECT(mpsystem_recv(job, &before, sizeof before, &envelope) == 0);
  EXPECT(before % count + 1 == pe && envelope.sender == before && envelope.opcode == data_opcode);
  if (pe != MPSYSTEM_MAIN_PE) send_to_next(pe, count);
}

/* Workers wait to be told, since a notice could overtake the ring's last message. */
static int check_quit(uint32_t pe, uint32_t count, int error) {
  mpsystem_envelope envelope;
  mpsystem_notice notice;
  for (uint32_t to = error == 0 ? 1 : count; pe == MPSYSTEM_MAIN_PE && to <= count; ++to) {
    EXPECT(mpsystem_send(job, to, data_opcode, NULL, 0) == 0);
  }
  EXPECT(mpsystem_recv(job, &notice, sizeof notice, &envelope) == 0);
  if (error == 0) return mpsystem_quit_together(job);
  if (pe == count) return mpsystem_quit(job, error);
  EXPECT(envelope.opcode == notice_opcode && notice.opcode == notice_opcode);
  EXPECT(notice.error == error);
  return mpsystem_quit(job, 0);
}

int main(int argc, char** argv) {
  job = mpsystem_create();
  EXPECT(argc == 3);
  check_start(argv[1]);
  const uint32_t pe = (uint32_t)mpsystem_this_pe(job);
  const uint32_t count = (uint32_t)mpsystem_pe_count(job);
  check_misuse(pe, count);
  if (pe == MPSYSTEM_MAIN_PE) check_alone();
  if (pe == MPSYSTEM_MAIN_PE) check_loans(pe);
  check_ring(pe, count);
  EXPECT(fputs("ok\n", stdout) >= 0 && fflush(stdout) == 0);

  const int error = (int)strtol(argv[2], NULL, 10);
  const int status = check_quit(pe, count, error);
  mpsystem_destroy(job);
  return status;
}
