#include "rts/c/mpsystem_c.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "mpsystem/base/pe_number.h"
#include "rts/c/job.h"

using namespace mpsystem::c;
using mpsystem::Error;
using mpsystem::Event;

static_assert(MPSYSTEM_MAIN_PE == mpsystem::main_pe);
static_assert(MPSYSTEM_MAX_OPCODE == mpsystem::max_opcode);
static_assert(MPSYSTEM_MAX_MESSAGE_SIZE == mpsystem::max_message_size);
static_assert(MPSYSTEM_MAX_SYSTEM_MESSAGE_SIZE == mpsystem::max_system_message_size);
static_assert(MPSYSTEM_EVENT_MESSAGE == static_cast<int>(Event::message));
static_assert(MPSYSTEM_EVENT_ROOM == static_cast<int>(Event::room));
static_assert(MPSYSTEM_EVENT_WOKEN == static_cast<int>(Event::woken));
static_assert(MPSYSTEM_EVENT_TIMEOUT == static_cast<int>(Event::timeout));
static_assert(sizeof(mpsystem_notice) == sizeof(mpsystem::Notice));

mpsystem_job* mpsystem_create() { return new (std::nothrow) mpsystem_job; }

void mpsystem_destroy(mpsystem_job* job) {
  if (job != nullptr && !job->is_parents()) delete job;
}

const char* mpsystem_error(const mpsystem_job* job) {
  if (job == nullptr) return "mpsystem: the job is a null pointer";
  return job->make_concurrent != nullptr ? threads_error.data() : job->error.data();
}

int mpsystem_set_backend(mpsystem_job* job, const char* name) {
  return guarded(job, [&] { unstarted(job).backend = non_null(job, name, "the name"); });
}

int mpsystem_set_main_rank(mpsystem_job* job, int rank) {
  return guarded(job, [&] { unstarted(job).main_rank = rank; });
}

int mpsystem_set_notice_opcode(mpsystem_job* job, uint32_t opcode) {
  return guarded(job, [&] { unstarted(job).notice_opcode = opcode; });
}

int mpsystem_add_system_opcode(mpsystem_job* job, uint32_t opcode) {
  return guarded(job, [&] { unstarted(job).system_opcodes.push_back(opcode); });
}

int mpsystem_name_opcode(mpsystem_job* job, uint32_t opcode, const char* name) {
  return guarded(job,
                 [&] { unstarted(job).opcode_names[opcode] = non_null(job, name, "the name"); });
}

int mpsystem_start(mpsystem_job* job) {
  return guarded(job, [&] {
    auto system = job->create(unstarted(job));
    for (const auto wrap : {job->make_concurrent, job->add_services}) {
      if (wrap != nullptr) system = wrap(std::move(system));
    }
    system->start();
    job->starter.emplace();
    job->pe = system->this_pe();
    job->system = std::move(system);
  });
}

int mpsystem_sync(mpsystem_job* job) {
  return guarded(job, [&] { started(job).sync(); });
}

int mpsystem_this_pe(mpsystem_job* job) {
  return guarded(job, [&] { return started(job).this_pe(); });
}

int mpsystem_pe_count(mpsystem_job* job) {
  return guarded(job, [&] { return started(job).pe_count(); });
}

int mpsystem_host_of(mpsystem_job* job, uint32_t pe) {
  return guarded(job, [&] {
    const auto& hosts = started(job).info().hosts;
    if (!mpsystem::is_pe(pe, hosts.size()))
      throw Error(job->pe, mpsystem::no_such_pe(pe, hosts.size()));
    return hosts[pe - 1];
  });
}

int mpsystem_try_send(mpsystem_job* job, uint32_t to, uint32_t opcode, const void* payload,
                      size_t size) {
  return guarded(job,
                 [&] { return started(job).try_send(to, opcode, payload_of(job, payload, size)); });
}

int mpsystem_send(mpsystem_job* job, uint32_t to, uint32_t opcode, const void* payload,
                  size_t size) {
  return guarded(job, [&] { started(job).send(to, opcode, payload_of(job, payload, size)); });
}

int mpsystem_recv(mpsystem_job* job, void* into, size_t capacity, mpsystem_envelope* envelope) {
  return guarded(job, [&]() -> int {
    non_null(job, envelope, "the envelope");
    if (capacity != 0) non_null(job, into, "the buffer");
    try {
      *envelope = to_c(started(job).recv({static_cast<std::byte*>(into), capacity}));
      return 0;
    } catch (const mpsystem::BufferTooSmall& error) {
      *envelope = to_c(error.message());
      record(*job, error.what());
      return MPSYSTEM_TOO_SMALL;
    }
  });
}

int mpsystem_probe(mpsystem_job* job, mpsystem_envelope* envelope) {
  return guarded(job, [&] {
    non_null(job, envelope, "the envelope");
    const auto next = started(job).probe();
    if (next) *envelope = to_c(*next);
    return next.has_value();
  });
}

int mpsystem_wait(mpsystem_job* job, int64_t nanoseconds) {
  return guarded(job, [&] { return started(job).wait(limit_of(nanoseconds)); });
}

void mpsystem_wake(mpsystem_job* job) {
  if (job != nullptr && job->system) job->system->wake();
}

int mpsystem_is_forked(const mpsystem_job* job) {
  return job != nullptr && job->is_parents() ? 1 : 0;
}

int mpsystem_flush(mpsystem_job* job) {
  return guarded(job, [&] { started(job).flush(); });
}

int mpsystem_get_counters(mpsystem_job* job, mpsystem_counters* counters, size_t size) {
  return guarded(job, [&] {
    const mpsystem::Counters now = started(job).counters();
    const mpsystem_counters all{now.frames_sent,    now.control_frames_sent, now.frames_received,
                                now.frames_drained, now.messages_discarded,  now.bytes_discarded,
                                now.sleeps};
    std::memset(non_null(job, counters, "the place for the counters"), 0, size);
    std::memcpy(counters, &all, std::min(size, sizeof all));
  });
}

int mpsystem_quit(mpsystem_job* job, int error) {
  return guarded(job, [&] { return started(job).quit(error); });
}

int mpsystem_quit_together(mpsystem_job* job) {
  return guarded(job, [&] { return started(job).quit_together(); });
}
