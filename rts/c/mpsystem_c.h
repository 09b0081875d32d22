/* mpsystem for C, and for any language that can call C. The functions mirror mpsystem.h, loans.h,
 * events.h, peers.h and work.h; docs/c-api.md is the manual.
 *
 * One thread calls at a time, not always the same one, unless the job is concurrent; mpsystem_wake
 * is the exception. A function that returns int fails with a negative result, and mpsystem_error
 * then says why. */
#ifndef MPSYSTEM_C_H
#define MPSYSTEM_C_H

/* NOLINTBEGIN(modernize-*,performance-enum-size): this header is C. */
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
  MPSYSTEM_MAIN_PE = 1,
  MPSYSTEM_MAX_OPCODE = 239,
  MPSYSTEM_MAX_MESSAGE_SIZE = 1 << 30,
  MPSYSTEM_MAX_SYSTEM_MESSAGE_SIZE = 1024,
  MPSYSTEM_FOREVER = -1
};

/* Failures. */
enum {
  MPSYSTEM_ERROR = -1,
  MPSYSTEM_TOO_SMALL = -2 /* from mpsystem_recv; the message is still there */
};

/* Why mpsystem_wait returned. */
enum {
  MPSYSTEM_EVENT_MESSAGE, /* mpsystem_probe will say yes */
  MPSYSTEM_EVENT_ROOM,    /* a refused message is worth offering again */
  MPSYSTEM_EVENT_WOKEN,
  MPSYSTEM_EVENT_TIMEOUT
};

/* One PE's end of a job. */
typedef struct mpsystem_job mpsystem_job;

typedef struct mpsystem_envelope {
  uint32_t sender;
  uint32_t opcode;
  uint64_t size;
} mpsystem_envelope;

/* The payload of the message that says its sender has quit. From the main PE, or with an error, it
 * means that the job is ending and the receiver should quit too. */
typedef struct mpsystem_notice {
  uint64_t opcode;
  int64_t error;
} mpsystem_notice;

enum { MPSYSTEM_PEER_LOST, MPSYSTEM_PEER_BACK };

/* The payload of a message under the peer opcode, which comes from the PE that it is about. */
typedef struct mpsystem_peer_event {
  uint32_t state;       /* MPSYSTEM_PEER_LOST or MPSYSTEM_PEER_BACK */
  uint32_t incarnation; /* the life that has ended or begun, from 0 */
  int32_t status;       /* of a loss: as a shell gives it, or 0 for a silent host */
  uint32_t unused;
} mpsystem_peer_event;

/* One PE's totals. A frame is one transfer: a message of MPI, over TCP or in shared memory. */
typedef struct mpsystem_counters {
  uint64_t frames_sent;
  uint64_t control_frames_sent; /* those of frames_sent that carried no message */
  uint64_t frames_received;     /* before quit */
  uint64_t frames_drained;      /* during quit */
  uint64_t messages_discarded;  /* by shutdown, whether unsent or unread */
  uint64_t bytes_discarded;
  uint64_t sleeps;
} mpsystem_counters;

/* Returns NULL if memory is short. */
mpsystem_job* mpsystem_create(void);

/* Without a quit, this ends the job: normally on the main PE, as a failure on a worker. */
void mpsystem_destroy(mpsystem_job* job);

/* Describes the last failure; in a concurrent job, this thread's. The next overwrites the text. */
const char* mpsystem_error(const mpsystem_job* job);

/* Options: set them before mpsystem_start, alike on every PE. Strings are copied. */
int mpsystem_set_backend(mpsystem_job* job, const char* name);
int mpsystem_set_main_rank(mpsystem_job* job, int rank);
int mpsystem_set_notice_opcode(mpsystem_job* job, uint32_t opcode); /* MPSYSTEM_MAX_OPCODE if not */
int mpsystem_add_system_opcode(mpsystem_job* job, uint32_t opcode);
int mpsystem_name_opcode(mpsystem_job* job, uint32_t opcode, const char* name);
/* Says that the program can go on when a worker is lost, as it does under mprun --survive. Each
 * loss and return then arrives as an mpsystem_peer_event under this opcode. */
int mpsystem_set_peer_opcode(mpsystem_job* job, uint32_t opcode);
/* Any number of threads may then call at once, while others are blocked. Once one has called
 * mpsystem_quit, the others' calls fail. */
int mpsystem_set_concurrent(mpsystem_job* job);

int mpsystem_start(mpsystem_job* job);
int mpsystem_sync(mpsystem_job* job);

/* PEs are numbered from 1. Hosts are numbered from 0, in order of their first PEs. */
int mpsystem_this_pe(mpsystem_job* job);
int mpsystem_pe_count(mpsystem_job* job);
int mpsystem_host_of(mpsystem_job* job, uint32_t pe);

/* Returns 1 if the job goes on when a worker is lost, and otherwise 0. */
int mpsystem_survives(mpsystem_job* job);
/* How often this PE has been started before. */
int mpsystem_incarnation(mpsystem_job* job);
/* These return 1 or 0, as of the peer events that this PE has received. A PE is expected if it is
 * lost and mprun is starting it again, so that another event will soon come. */
int mpsystem_is_up(mpsystem_job* job, uint32_t pe);
int mpsystem_is_expected(mpsystem_job* job, uint32_t pe);

/* Returns 1 if it accepted the whole message, 0 if it refused it. Never waits. */
int mpsystem_try_send(mpsystem_job* job, uint32_t to, uint32_t opcode, const void* payload,
                      size_t size);

/* Waits for room, taking arrivals in meanwhile. */
int mpsystem_send(mpsystem_job* job, uint32_t to, uint32_t opcode, const void* payload,
                  size_t size);

/* Waits for the next message. Fills in `envelope` on success and on MPSYSTEM_TOO_SMALL. */
int mpsystem_recv(mpsystem_job* job, void* into, size_t capacity, mpsystem_envelope* envelope);

/* As mpsystem_send and mpsystem_try_send, for one message made of several parts. */
int mpsystem_sendv(mpsystem_job* job, uint32_t to, uint32_t opcode, const struct iovec* parts,
                   size_t count);
int mpsystem_try_sendv(mpsystem_job* job, uint32_t to, uint32_t opcode, const struct iovec* parts,
                       size_t count);

/* Lends a buffer in which to build one data message. The first waits for room; the second returns
 * 1, or 0 if there is none. */
int mpsystem_loan(mpsystem_job* job, uint32_t to, size_t capacity, void** buffer);
int mpsystem_try_loan(mpsystem_job* job, uint32_t to, size_t capacity, void** buffer);

/* Sends the first `size` bytes. It never refuses or waits. If it fails, the loan stands. */
int mpsystem_send_loan(mpsystem_job* job, void* buffer, uint32_t opcode, size_t size);
int mpsystem_cancel_loan(mpsystem_job* job, void* buffer);

/* As mpsystem_recv, but leaves the message where it lies. It stays valid until it is returned or
 * the job is destroyed. */
int mpsystem_borrow(mpsystem_job* job, const void** payload, mpsystem_envelope* envelope);
int mpsystem_return(mpsystem_job* job, const void* payload);

/* Returns 1 and describes the next message, or 0 if there is none. Never waits. */
int mpsystem_probe(mpsystem_job* job, mpsystem_envelope* envelope);

/* Returns an MPSYSTEM_EVENT_*. A negative limit, such as MPSYSTEM_FOREVER, is none. */
int mpsystem_wait(mpsystem_job* job, int64_t nanoseconds);

/* Makes the current or next wait return. Any thread or signal handler may call it, from the return
 * of mpsystem_start until mpsystem_destroy. */
void mpsystem_wake(mpsystem_job* job);

/* Returns 1 in a child made by fork after mpsystem_start, and otherwise 0. It is for a binding that
 * queues its calls for another thread, which the child lacks. Any thread may call it. */
int mpsystem_is_forked(const mpsystem_job* job);

/* Waits until all that was accepted can arrive with no further call by this PE. */
int mpsystem_flush(mpsystem_job* job);

/* The same, but returns 1 if it has flushed, and 0 at the limit or on mpsystem_wake. */
int mpsystem_flush_for(mpsystem_job* job, int64_t nanoseconds);

/* Returns a descriptor for poll or epoll, which the job owns. Once mpsystem_wait has timed out, it
 * becomes readable as soon as that call would give another result. It may also do so for nothing,
 * but rarely. */
int mpsystem_fd(mpsystem_job* job);

/* The next five tell statistics, traces and status lines what this process is doing, so they take
 * no job. Any thread may call them at any time, but no signal handler.
 *
 * The PE works while more of the first have been called than of the second. Until either or
 * mpsystem_detect_work is called, it works whenever it is not waiting in the library. */
void mpsystem_begin_work(void);
void mpsystem_end_work(void);

/* For a runtime that cannot tell: the PE also works while its process computes. */
void mpsystem_detect_work(void);

/* The name is copied, up to 112 bytes. Spans may overlap in any way, and end on any thread. Ending
 * one that is not open, such as 0, does nothing. */
uint64_t mpsystem_begin_span(const char* name);
void mpsystem_end_span(uint64_t span);

/* `size` is sizeof *counters, which may grow in later releases. */
int mpsystem_get_counters(mpsystem_job* job, mpsystem_counters* counters, size_t size);

/* Both return the status to exit with, 0 to 255. It is the job's, unless this PE has failed to
 * write statistics or a trace. */
int mpsystem_quit(mpsystem_job* job, int error);
int mpsystem_quit_together(mpsystem_job* job);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size) */

#endif
