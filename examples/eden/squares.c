/* The smallest runtime on Eden's byte ABI: each worker sends the square of its number to the main
 * PE, which prints the sum. Run it with: scripts/run --eden -n 4 squares */
#include <stdio.h>

#include "rts/eden/mpsystem_eden.h" /* <mpsystem_eden.h> once installed */

enum { PP_FINISH = 0x53, PP_DATA = 0x57 };

int main(int argc, char** argv) {
  MP_start(&argc, &argv);
  MP_sync();

  uint64_t words[2] = {(uint64_t)thisPE * thisPE, 0};
  uint64_t sum = words[0];
  while (!IAmMainThread && !MP_send(1, PP_DATA, (uint8_t*)words, sizeof words[0])) {
    /* Refused. A real runtime receives or runs another thread before it tries again. */
  }

  /* The main PE waits for every result, and a worker for PP_FINISH. */
  for (uint32_t results = 1; !IAmMainThread || results < nPEs; ++results) {
    uint32_t opcode = 0;
    uint32_t sender = 0;
    MP_recv(sizeof words, (uint8_t*)words, &opcode, &sender);
    if (opcode == PP_FINISH) {
      MP_quit(0);
      return (int)words[1];
    }
    sum += words[0];
  }
  printf("%llu\n", (unsigned long long)sum);
  MP_quit(0);
  return 0;
}
