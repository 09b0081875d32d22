/* The pretend runtime on the word ABI, and the scenarios that only this ABI has. */
#include <stddef.h>

#include "rts/eden/mpsystem_eden_words.h"
#include "tests/eden/runtime.h"

void rt_start(int* argc, char*** argv) {
  char** arguments = *argv;
  const int count_before = *argc;
  const char* first_before = arguments[1];
  EXPECT(MP_start(argc, arguments));
  EXPECT(*argc == count_before && arguments[1] == first_before);
  arguments[1] = arguments[0];
  ++*argv;
  --*argc;
}

void rt_sync(void) { EXPECT(MP_sync()); }
void rt_quit(int error) { EXPECT(MP_quit(error)); }
bool rt_probe(void) { return MP_probe(); }
int rt_pes(void) { return (int)nPEs; }
int rt_this_pe(void) { return (int)thisPE; }
bool rt_is_main(void) { return IAmMainThread; }

bool rt_send(int pe, int opcode, int64_t* data, int words) {
  EXPECT(MP_send(pe, opcode, data, words) == 1);
  return true;
}

Message rt_recv(int64_t* into, int capacity) {
  int opcode = 0;
  unsigned sender = 0;
  const int words = MP_recv(capacity, into, &opcode, &sender);
  return (Message){(int)sender, opcode, words};
}

static void whole_words(void) {
  long data[] = {-1, -2, -3};
  long copy[] = {0, 0, 0};
  rt_sync();
  if (IAmMainThread) {
    MP_send(2, PP_DATA, data, 2);
  } else {
    EXPECT(rt_recv(copy, 2).words == 2);
    EXPECT(copy[0] == -1 && copy[1] == -2 && copy[2] == 0);
  }
  finish_together();
}

/* Neither PE reads until it has sent more than the buffers hold. */
static void full_receiver(void) {
  rt_sync();
  const int other = 3 - rt_this_pe();
  for (int i = 0; i < BURST; ++i) send_numbered(other, PP_DATA, i, BURST_WORDS);
  for (int i = 0; i < BURST; ++i) expect_numbered(other, PP_DATA, i, BURST_WORDS);
  finish_together();
}

static void negative_size(void) {
  rt_sync();
  if (IAmMainThread) MP_send(2, PP_DATA, NULL, -3);
  expect_finish(1, 254);
  rt_quit(0);
}

const Scenario abi_scenarios[] = {
    {"units", whole_words},
    {"full_receiver", full_receiver},
    {"negative_size", negative_size},
    {NULL, NULL},
};
