/* Every PE sends an empty message to the main PE, which prints the sum of the senders' numbers. */
#include <mpsystem_c.h>
#include <stdio.h>

int main(void) {
  mpsystem_job* job = mpsystem_create();
  if (!job || mpsystem_start(job) < 0 || mpsystem_sync(job) < 0) return 1;
  if (mpsystem_send(job, MPSYSTEM_MAIN_PE, 0, NULL, 0) < 0) return 1;
  if (mpsystem_this_pe(job) == MPSYSTEM_MAIN_PE) {
    unsigned sum = 0;
    for (int left = mpsystem_pe_count(job); left > 0;) {
      mpsystem_notice notice;
      mpsystem_envelope envelope;
      if (mpsystem_recv(job, &notice, sizeof notice, &envelope) < 0) return 1;
      if (envelope.opcode != 0) continue;
      sum += envelope.sender;
      --left;
    }
    printf("%u\n", sum);
  }
  int status = mpsystem_quit(job, 0);
  mpsystem_destroy(job);
  return status;
}
