/* The main PE asks each PE in turn for its number, and prints the sum. */
#include <mpsystem_eden_words.h>
#include <stdio.h>

enum { PP_DATA = 0x57 };

int main(int argc, char** argv) {
  long words[2], sum = 1;
  int opcode;
  unsigned sender;
  MP_start(&argc, argv);
  MP_sync();
  if (IAmMainThread) {
    for (int pe = 2; pe <= (int)nPEs; ++pe) {
      MP_send(pe, PP_DATA, words, 0);
      MP_recv(2, words, &opcode, &sender);
      sum += words[0];
    }
    printf("%ld\n", sum);
  } else {
    while (MP_recv(2, words, &opcode, &sender) == 0) {
      words[0] = thisPE;
      MP_send(1, PP_DATA, words, 1);
    }
  }
  MP_quit(0);
  return 0;
}
