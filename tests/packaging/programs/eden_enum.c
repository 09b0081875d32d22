/* A runtime as Eden 7.8 to 8.0 declare the byte ABI: with a 4-byte enum where later ones have bool.
 * It exits with 0 if every value is exactly 0 or 1. */
#include <stdint.h>

typedef enum { no, yes } Truth;

extern Truth IAmMainThread;
extern uint32_t thisPE;
Truth MP_start(int* argc, char*** argv);
Truth MP_sync(void);
Truth MP_quit(int error);
Truth MP_send(uint32_t pe, uint32_t opcode, uint8_t* data, uint32_t bytes);
uint32_t MP_recv(uint32_t capacity, uint8_t* into, uint32_t* opcode, uint32_t* sender);
Truth MP_probe(void);

int main(int argc, char** argv) {
  uint8_t data[16] = {0};
  uint32_t opcode = 0;
  uint32_t sender = 0;
  int wrong = MP_start(&argc, &argv) != yes;
  wrong += MP_sync() != yes;
  wrong += IAmMainThread != (thisPE == 1 ? yes : no);
  if (thisPE == 1) {
    wrong += MP_probe() != no;
    wrong += MP_send(1, 0x57, data, sizeof data) != yes;
    wrong += MP_probe() != yes;
  }
  MP_recv(sizeof data, data, &opcode, &sender);
  wrong += MP_quit(0) != yes;
  return wrong;
}
