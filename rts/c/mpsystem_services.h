/* Collectives, active messages and termination detection for C. docs/services.md has their rules.
 * They work between mpsystem_sync and mpsystem_quit, for one thread at a time. */
#ifndef MPSYSTEM_SERVICES_H
#define MPSYSTEM_SERVICES_H

/* NOLINTBEGIN(modernize-*,performance-enum-size): this header is C. */
#include "mpsystem_c.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
  /* A failure: the job is ending, or a PE that the call needs has quit. Any notice is still there.
   */
  MPSYSTEM_INTERRUPTED = -3,
  MPSYSTEM_MAX_ACTIVE_MESSAGE_SIZE = 4096
};

/* Before mpsystem_start, on every PE. */
int mpsystem_use_services(mpsystem_job* job);

/* Collectives of the whole job, which wait until they are over. Every PE makes the same calls in
 * the same order, with the same root and size. */

int mpsystem_barrier(mpsystem_job* job);
int mpsystem_broadcast(mpsystem_job* job, void* data, size_t size, uint32_t root);
/* Fills the root's `all` with every PE's `size` bytes, in PE order. Elsewhere it may be NULL. */
int mpsystem_gather(mpsystem_job* job, const void* mine, size_t size, void* all, uint32_t root);

/* The same, into every PE's `all`. */
int mpsystem_all_gather(mpsystem_job* job, const void* mine, size_t size, void* all);
/* Fills each PE's `mine` with its `size` bytes of the root's `all`. Elsewhere that may be NULL. */
int mpsystem_scatter(mpsystem_job* job, const void* all, void* mine, size_t size, uint32_t root);
/* `out` has `size` bytes for each PE, and `in` gets as many from each. They must not overlap. */
int mpsystem_all_to_all(mpsystem_job* job, const void* out, void* in, size_t size);

/* Sets result[i] to left[i] combined with right[i]. `result` may be either of them. It must be
 * associative, and need not commute. */
typedef void mpsystem_operation(const void* left, const void* right, void* result, size_t count,
                                void* context);

/* Integers wrap, and a NaN wins min and max. They take no context. */
mpsystem_operation mpsystem_sum_int64, mpsystem_min_int64, mpsystem_max_int64;
mpsystem_operation mpsystem_sum_double, mpsystem_min_double, mpsystem_max_double;

/* Combine `count` elements of every PE, in PE order, into the root's `data`, or into every PE's. */
int mpsystem_reduce(mpsystem_job* job, void* data, size_t count, size_t element_size,
                    mpsystem_operation* operation, void* context, uint32_t root);
int mpsystem_all_reduce(mpsystem_job* job, void* data, size_t count, size_t element_size,
                        mpsystem_operation* operation, void* context);

/* Groups. Each has its own series of collectives, in which shares and operands go in the order of
 * `pes`. A root is still named by its PE number. A null group is the whole job. */

typedef struct mpsystem_group mpsystem_group;

/* Sends nothing. The members give the same PEs in the same order, and a tag that tells such groups
 * apart. */
int mpsystem_group_create(mpsystem_job* job, const uint32_t* pes, size_t count, uint32_t tag,
                          mpsystem_group** group);
/* What was begun in it goes on. mpsystem_destroy frees the groups and requests that are left. */
int mpsystem_group_destroy(mpsystem_job* job, mpsystem_group* group);

/* Collectives that return at once. Leave their data alone until the request is over. */

typedef struct mpsystem_request mpsystem_request;

/* Never waits, and advances every request. Returns 1 when this one is over. After a 0,
 * mpsystem_wait ends with MPSYSTEM_EVENT_WOKEN, and the descriptor becomes readable, once another
 * test is worth making. After any other result, the request is spent. */
int mpsystem_test(mpsystem_job* job, mpsystem_request* request);
/* Waits until it is over, and spends it. */
int mpsystem_finish(mpsystem_job* job, mpsystem_request* request);

int mpsystem_begin_barrier(mpsystem_job* job, mpsystem_group* group, mpsystem_request** request);
int mpsystem_begin_broadcast(mpsystem_job* job, mpsystem_group* group, void* data, size_t size,
                             uint32_t root, mpsystem_request** request);
int mpsystem_begin_reduce(mpsystem_job* job, mpsystem_group* group, void* data, size_t count,
                          size_t element_size, mpsystem_operation* operation, void* context,
                          uint32_t root, mpsystem_request** request);
int mpsystem_begin_all_reduce(mpsystem_job* job, mpsystem_group* group, void* data, size_t count,
                              size_t element_size, mpsystem_operation* operation, void* context,
                              mpsystem_request** request);
int mpsystem_begin_gather(mpsystem_job* job, mpsystem_group* group, const void* mine, size_t size,
                          void* all, uint32_t root, mpsystem_request** request);
int mpsystem_begin_all_gather(mpsystem_job* job, mpsystem_group* group, const void* mine,
                              size_t size, void* all, mpsystem_request** request);
int mpsystem_begin_scatter(mpsystem_job* job, mpsystem_group* group, const void* all, void* mine,
                           size_t size, uint32_t root, mpsystem_request** request);
int mpsystem_begin_all_to_all(mpsystem_job* job, mpsystem_group* group, const void* out, void* in,
                              size_t size, mpsystem_request** request);

/* The same four for shares of unequal sizes, which lie in their array with no gaps. `sizes` has the
 * bytes of each member's, and is read only during the call. Where there is a root, `all` and
 * `sizes` may be NULL elsewhere. */
int mpsystem_begin_uneven_gather(mpsystem_job* job, mpsystem_group* group, const void* mine,
                                 size_t size, void* all, const size_t* sizes, uint32_t root,
                                 mpsystem_request** request);
int mpsystem_begin_uneven_all_gather(mpsystem_job* job, mpsystem_group* group, const void* mine,
                                     size_t size, void* all, const size_t* sizes,
                                     mpsystem_request** request);
int mpsystem_begin_uneven_scatter(mpsystem_job* job, mpsystem_group* group, const void* all,
                                  const size_t* sizes, void* mine, size_t size, uint32_t root,
                                  mpsystem_request** request);
int mpsystem_begin_uneven_all_to_all(mpsystem_job* job, mpsystem_group* group, const void* out,
                                     const size_t* out_sizes, void* in, const size_t* in_sizes,
                                     mpsystem_request** request);

/* Active messages. Handlers run inside send_active, poll_active and quiesce, and may send. */

/* `message` is valid during the call, and is not aligned. */
typedef void mpsystem_handler(void* context, uint32_t from, const void* message, size_t size);

enum {
  MPSYSTEM_ACTIVE_TWO_LEVEL = 1, /* route across hosts, then within one */
  MPSYSTEM_ACTIVE_ENDS_WAIT = 2  /* an arrival ends mpsystem_wait with MPSYSTEM_EVENT_WOKEN */
};

/* Once, on every PE, before the four below. */
int mpsystem_use_active_messages(mpsystem_job* job, unsigned flags);
/* Returns the handler's number. Every PE adds the same handlers in the same order. */
int mpsystem_add_handler(mpsystem_job* job, mpsystem_handler* handler, void* context);
/* Adds the message to a batch, which leaves when it is full. */
int mpsystem_send_active(mpsystem_job* job, uint32_t to, int handler, const void* message,
                         size_t size);
/* Handles what has arrived, then sends every batch. */
int mpsystem_poll_active(mpsystem_job* job);
/* A collective. Returns when every active message, and all that those caused, has been handled. */
int mpsystem_quiesce(mpsystem_job* job);

/* Termination detection, which never waits. Its messages end mpsystem_wait with
 * MPSYSTEM_EVENT_WOKEN. */

/* Once, on every PE. Messages under `opcodes` can give a PE work; none means all. */
int mpsystem_use_termination(mpsystem_job* job, const uint32_t* opcodes, size_t count);
/* Says that this PE will send none of those until it receives one. Returns 1, once on each PE, when
 * all are idle and none is in flight, and otherwise 0. The next call begins a new phase. */
int mpsystem_idle(mpsystem_job* job);
/* The same two for a group, in which only messages between members count. */
int mpsystem_group_use_termination(mpsystem_job* job, mpsystem_group* group,
                                   const uint32_t* opcodes, size_t count);
int mpsystem_group_idle(mpsystem_job* job, mpsystem_group* group);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size) */

#endif
