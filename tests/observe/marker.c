/* Every PE blocks in recv for ever. PE 2 has said that it works, and PE 3 that it does not. */
#include <stdio.h>

#include "rts/c/mpsystem_c.h"

int main(void) {
  mpsystem_job* const job = mpsystem_create();
  if (job == NULL || mpsystem_start(job) < 0 || mpsystem_sync(job) < 0) return 1;
  mpsystem_end_span(mpsystem_begin_span(NULL));
  if (mpsystem_this_pe(job) == 2) {
    mpsystem_begin_work();
    mpsystem_begin_span("solve\n");
    mpsystem_begin_span("solve\n");
  }
  if (mpsystem_this_pe(job) == 3) mpsystem_end_work();
  if (puts("ready") < 0 || fflush(stdout) != 0) return 1;
  char buffer[64];
  mpsystem_envelope envelope;
  return mpsystem_quit(job, mpsystem_recv(job, buffer, sizeof buffer, &envelope) < 0);
}
