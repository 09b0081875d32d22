/* where: each worker sends its host's number to the main PE, which prints it. */
#include <mpsystem_c.h>
#include <stdio.h>
#include <stdlib.h>

enum { report_opcode = 1 };

static int check(mpsystem_job* job, int result) {
  if (result >= 0) return result;
  fprintf(stderr, "%s\n", mpsystem_error(job));
  exit(mpsystem_quit(job, 1));
}

static void print_reports(mpsystem_job* job) {
  for (int missing = mpsystem_pe_count(job) - 1; missing > 0;) {
    union {
      int host;
      mpsystem_notice notice; /* arrives when another PE quits */
    } message;
    mpsystem_envelope envelope;
    check(job, mpsystem_recv(job, &message, sizeof message, &envelope));
    if (envelope.opcode == report_opcode) {
      printf("PE %u is on host %d\n", envelope.sender, message.host);
      --missing;
    } else if (message.notice.error != 0) {
      return;
    }
  }
}

int main(void) {
  mpsystem_job* job = mpsystem_create();
  check(job, mpsystem_start(job));
  check(job, mpsystem_sync(job));
  const int pe = mpsystem_this_pe(job);
  const int host = mpsystem_host_of(job, (uint32_t)pe);
  if (pe == MPSYSTEM_MAIN_PE) {
    print_reports(job);
  } else {
    check(job, mpsystem_send(job, MPSYSTEM_MAIN_PE, report_opcode, &host, sizeof host));
  }
  const int status = mpsystem_quit(job, 0);
  mpsystem_destroy(job);
  return status;
}
