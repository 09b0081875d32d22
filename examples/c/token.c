/* token: passes a number once round the PEs, each adding its own, through the C API. */
#include <mpsystem_c.h>
#include <stdio.h>
#include <stdlib.h>

enum { token_opcode = 1 };

static int check(mpsystem_job* job, int result) {
  if (result >= 0) return result;
  fprintf(stderr, "%s\n", mpsystem_error(job));
  mpsystem_quit(job, 1);
  exit(1);
}

static int64_t receive_token(mpsystem_job* job) {
  for (;;) {
    union {
      int64_t token;
      mpsystem_notice notice;
    } message;
    mpsystem_envelope from;
    check(job, mpsystem_recv(job, &message, sizeof message, &from));
    if (from.opcode == token_opcode) return message.token;
    /* A notice. A worker that has done its part changes nothing; any other ends the job. */
    if (from.sender == MPSYSTEM_MAIN_PE || message.notice.error != 0) exit(mpsystem_quit(job, 0));
  }
}

int main(void) {
  mpsystem_job* job = mpsystem_create();
  check(job, mpsystem_start(job));
  check(job, mpsystem_sync(job));
  const int pe = mpsystem_this_pe(job);
  const uint32_t next = (uint32_t)(pe % mpsystem_pe_count(job) + 1);

  const int64_t token = pe + (pe == MPSYSTEM_MAIN_PE ? 0 : receive_token(job));
  check(job, mpsystem_send(job, next, token_opcode, &token, sizeof token));
  if (pe == MPSYSTEM_MAIN_PE) printf("%lld\n", (long long)receive_token(job));

  const int status = check(job, mpsystem_quit(job, 0));
  mpsystem_destroy(job);
  return status;
}
