/* Every PE sends its number to the main PE, which prints the sum. */
#include <mpsystem_eden.h>
#include <stdio.h>

enum { PP_DATA = 0x57 };

int main(int argc, char** argv) {
  MP_start(&argc, &argv);
  MP_sync();
  uint32_t value = thisPE, sum = 0, opcode, sender;
  while (!MP_send(1, PP_DATA, (uint8_t*)&value, sizeof value)) continue;
  if (IAmMainThread) {
    for (uint32_t pe = 1; pe <= nPEs; ++pe) {
      MP_recv(sizeof value, (uint8_t*)&value, &opcode, &sender);
      sum += value;
    }
    printf("%u\n", sum);
  } else {
    uint8_t finish[16];
    MP_recv(sizeof finish, finish, &opcode, &sender);
  }
  MP_quit(0);
  return 0;
}
