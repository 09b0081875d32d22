/* The backend interface of Eden's runtime from Eden 7.8 onwards, with sizes in bytes.
 * pkg-config name: mpsystem-eden. docs/linking.md describes it in full.
 *
 * Call MP_start, MP_sync, then anything, then MP_quit; one thread at a time. Misuse or a failure
 * prints its cause and ends the job with status 254. */
#ifndef MPSYSTEM_EDEN_H
#define MPSYSTEM_EDEN_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* MP_start sets all three. MP_quit sets nPEs to 0. */
extern uint32_t nPEs;
extern uint32_t thisPE;    /* from 1 to nPEs */
extern bool IAmMainThread; /* true on PE 1 */

/* Joins the job, and removes the first argument: the number of PEs, or 0 for any number. */
bool MP_start(int* argc, char*** argv);

/* Waits for the other PEs. */
bool MP_sync(void);

/* Leaves the job. The main PE's call sends PP_FINISH (0x53) to all others, and a worker's sends it
 * to the main PE. Its payload is two 64-bit words: 0x53 and `error`. */
bool MP_quit(int error);

/* Copies the message and says true, or says false if `pe` has no room for it within 1 ms. Opcodes
 * run from 0 to 239. PP_TERMINATE (0x5b) is never refused and never waits. */
bool MP_send(uint32_t pe, uint32_t opcode, uint8_t* data, uint32_t bytes);

/* Sleeps until there is a message, and returns its size, which must not exceed `capacity`. */
uint32_t MP_recv(uint32_t capacity, uint8_t* into, uint32_t* opcode, uint32_t* sender);

/* Says whether a message is waiting. After a run of 256 messages it says no once, and after 16 MiB
 * of large messages for 20 ms of CPU time, so that the caller's threads get to run. */
bool MP_probe(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
