/* The pretend runtime on the byte ABI, and the scenarios that only this ABI has. */
#include <stddef.h>
#include <string.h>

#include "rts/eden/mpsystem_eden.h"
#include "tests/eden/runtime.h"

void rt_start(int* argc, char*** argv) {
  const char* program = (*argv)[0];
  EXPECT(MP_start(argc, argv));
  EXPECT((*argv)[0] == program);
}

void rt_sync(void) { EXPECT(MP_sync()); }
void rt_quit(int error) { EXPECT(MP_quit(error)); }
bool rt_probe(void) { return MP_probe(); }
int rt_pes(void) { return (int)nPEs; }
int rt_this_pe(void) { return (int)thisPE; }
bool rt_is_main(void) { return IAmMainThread; }

bool rt_send(int pe, int opcode, int64_t* data, int words) {
  return MP_send((uint32_t)pe, (uint32_t)opcode, (uint8_t*)data, 8 * (uint32_t)words);
}

Message rt_recv(int64_t* into, int capacity) {
  uint32_t opcode = 0;
  uint32_t sender = 0;
  const uint32_t bytes = MP_recv(8 * (uint32_t)capacity, (uint8_t*)into, &opcode, &sender);
  EXPECT(bytes % 8 == 0);
  return (Message){(int)sender, (int)opcode, (int)(bytes / 8)};
}

static void odd_sizes(void) {
  uint8_t text[] = "seventeen letters";
  rt_sync();
  for (uint32_t size = 0; size < sizeof text; ++size) {
    uint8_t copy[sizeof text] = {0};
    uint32_t opcode = 0;
    uint32_t sender = 0;
    if (IAmMainThread) {
      EXPECT(MP_send(2, PP_DATA, text, size));
    } else {
      EXPECT(MP_recv(size, copy, &opcode, &sender) == size);
      EXPECT(memcmp(copy, text, size) == 0 && copy[size] == 0);
    }
  }
  finish_together();
}

/* The least time that a refusal takes, which a busy machine is least likely to stretch. */
static double quickest_refusal(int* number) {
  double quickest = 1e9;
  for (int refusals = 0; refusals < 50;) {
    const double began = seconds_now();
    if (offer_numbered(2, PP_DATA, *number, BURST_WORDS)) {
      ++*number;
      continue;
    }
    const double took = seconds_now() - began;
    if (took < quickest) quickest = took;
    ++refusals;
  }
  return quickest;
}

static void full_receiver(void) {
  rt_sync();
  int number = 0;
  if (IAmMainThread) {
    EXPECT(quickest_refusal(&number) >= 0.001);
    send_numbered(1, PP_RFORK, 0, 1);
    EXPECT(quickest_refusal(&number) < 0.001); /* an arrival cuts the wait short */
    expect_numbered(1, PP_RFORK, 0, 1);
    raise_flag("read");
    while (number < BURST) send_numbered(2, PP_DATA, number++, BURST_WORDS);
  } else {
    await_flag("read");
    while (number < BURST) expect_numbered(1, PP_DATA, number++, BURST_WORDS);
  }
  finish_together();
}

const Scenario abi_scenarios[] = {
    {"units", odd_sizes},
    {"full_receiver", full_receiver},
    {NULL, NULL},
};
