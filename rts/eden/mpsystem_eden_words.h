/* The backend interface of Eden's runtime up to Eden 7.6, with sizes in words of type long.
 * pkg-config name: mpsystem-eden-words. docs/linking.md describes it in full.
 *
 * Call MP_start, MP_sync, then anything, then MP_quit; one thread at a time. Misuse or a failure
 * prints its cause and ends the job with status 254. */
#ifndef MPSYSTEM_EDEN_WORDS_H
#define MPSYSTEM_EDEN_WORDS_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* MP_start sets all three. MP_quit sets nPEs to 0. */
extern unsigned nPEs;
extern unsigned thisPE;   /* from 1 to nPEs */
extern int IAmMainThread; /* true on PE 1 */

/* Joins the job. argv[1] is the number of PEs, or 0 for any number; the caller removes it. */
int MP_start(int* argc, char** argv);

/* Waits for the other PEs. */
int MP_sync(void);

/* Leaves the job. The main PE's call sends PP_FINISH (0x53) to all others, and a worker's sends it
 * to the main PE. Its payload is two 64-bit words: 0x53 and `error`. */
int MP_quit(int error);

/* Copies the message, waiting for room if need be, and returns 1. Opcodes run from 0 to 239.
 * PP_TERMINATE (0x5b) never waits. */
int MP_send(int pe, int opcode, long* data, int words);

/* Sleeps until there is a message, and returns its size, which must not exceed `capacity`. */
int MP_recv(int capacity, long* into, int* opcode, unsigned* sender);

/* Says whether a message is waiting. After a run of 256 messages it says no once, and after 16 MiB
 * for 20 ms of CPU time, so that the caller's threads get to run. */
int MP_probe(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
