#include <optional>

#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/termination.h"
#include "rts/c/job.h"
#include "rts/c/mpsystem_services.h"

using namespace mpsystem;
using namespace mpsystem::c;

static_assert(MPSYSTEM_MAX_ACTIVE_MESSAGE_SIZE == max_active_message_size);

namespace {

struct Services : Attachment {
  std::optional<ActiveMessages> messages;
  std::vector<Handler<Bytes>> handlers;
  std::optional<Termination> termination;
};

// As guarded, for a body that takes the Dispatcher.
template <typename Body>
int serve(mpsystem_job* job, Body body) noexcept {
  bool interrupted = false;
  const int result = guarded(job, [&] {
    if (!job->services) throw Error(job->pe, "mpsystem_use_services has not been called");
    try {
      return body(static_cast<Dispatcher&>(started(job)));
    } catch (const Interrupted&) {
      interrupted = true;
      throw;
    }
  });
  return interrupted ? MPSYSTEM_INTERRUPTED : result;
}

Services& services_of(mpsystem_job* job) { return static_cast<Services&>(*job->services); }

template <typename Service>
Service& in_use(mpsystem_job* job, std::optional<Service>& service, const char* opener) {
  if (!service) throw Error(job->pe, std::string(opener) + " has not been called");
  return *service;
}

ActiveMessages& messages_of(mpsystem_job* job) {
  return in_use(job, services_of(job).messages, "mpsystem_use_active_messages");
}

Buffer array_of(mpsystem_job* job, void* data, size_t count, size_t element_size) {
  size_t size = 0;
  if (__builtin_mul_overflow(count, element_size, &size))
    throw Error(job->pe, "the array is too long");
  return {static_cast<std::byte*>(size == 0 ? data : non_null(job, data, "the data")), size};
}

struct Operation {
  mpsystem_operation* function;
  void* context;
  size_t element_size;

  detail::Reduction as_reduction(mpsystem_job* job) const {
    non_null(job, function, "the operation");
    if (element_size == 0) throw Error(job->pe, "an element cannot have 0 bytes");
    return {element_size, this,
            [](const void* erased, const std::byte* left, const std::byte* right, Buffer result) {
              const auto& self = *static_cast<const Operation*>(erased);
              self.function(left, right, result.data(), result.size() / self.element_size,
                            self.context);
            }};
  }
};

template <typename T, const auto& operation>
void combine_arrays(const void* left, const void* right, void* result, size_t count) {
  detail::combine<T, std::remove_cvref_t<decltype(operation)>>(
      &operation, static_cast<const std::byte*>(left), static_cast<const std::byte*>(right),
      {static_cast<std::byte*>(result), count * sizeof(T)});
}

}  // namespace

int mpsystem_use_services(mpsystem_job* job) {
  return guarded(job, [&] {
    unstarted(job);
    job->services = std::make_unique<Services>();
    job->add_services = [](mpsystem_job::System backend) -> mpsystem_job::System {
      return std::make_unique<Dispatcher>(std::move(backend));
    };
  });
}

int mpsystem_barrier(mpsystem_job* job) { return serve(job, barrier); }

int mpsystem_broadcast(mpsystem_job* job, void* data, size_t size, uint32_t root) {
  return serve(job, [&](Dispatcher& all) { broadcast(all, array_of(job, data, size, 1), root); });
}

int mpsystem_gather(mpsystem_job* job, const void* mine, size_t size, void* all, uint32_t root) {
  return serve(job, [&](Dispatcher& pes) {
    gather(pes, payload_of(job, mine, size),
           array_of(job, all, job->pe == root ? pes.pe_count() : 0, size), root);
  });
}

int mpsystem_reduce(mpsystem_job* job, void* data, size_t count, size_t element_size,
                    mpsystem_operation* operation, void* context, uint32_t root) {
  return serve(job, [&](Dispatcher& all) {
    const Operation erased{operation, context, element_size};
    detail::reduce_bytes(all, array_of(job, data, count, element_size), erased.as_reduction(job),
                         root);
  });
}

int mpsystem_all_reduce(mpsystem_job* job, void* data, size_t count, size_t element_size,
                        mpsystem_operation* operation, void* context) {
  return serve(job, [&](Dispatcher& all) {
    const Operation erased{operation, context, element_size};
    detail::all_reduce_bytes(all, array_of(job, data, count, element_size),
                             erased.as_reduction(job));
  });
}

#define MPSYSTEM_OPERATION(name, type, operation)                                                 \
  void name(const void* left, const void* right, void* result, size_t count, void* /*context*/) { \
    combine_arrays<type, operation>(left, right, result, count);                                  \
  }
MPSYSTEM_OPERATION(mpsystem_sum_int64, int64_t, op::sum)
MPSYSTEM_OPERATION(mpsystem_min_int64, int64_t, op::min)
MPSYSTEM_OPERATION(mpsystem_max_int64, int64_t, op::max)
MPSYSTEM_OPERATION(mpsystem_sum_double, double, op::sum)
MPSYSTEM_OPERATION(mpsystem_min_double, double, op::min)
MPSYSTEM_OPERATION(mpsystem_max_double, double, op::max)

int mpsystem_use_active_messages(mpsystem_job* job, unsigned flags) {
  return serve(job, [&](Dispatcher& all) {
    std::optional<ActiveMessages>& messages = services_of(job).messages;
    if (messages) throw Error(job->pe, "mpsystem_use_active_messages has already been called");
    if (flags > (MPSYSTEM_ACTIVE_TWO_LEVEL | MPSYSTEM_ACTIVE_ENDS_WAIT)) {
      throw Error(job->pe, "unknown flags " + std::to_string(flags));
    }
    messages.emplace(
        all, (flags & MPSYSTEM_ACTIVE_TWO_LEVEL) != 0 ? Routing::two_level : Routing::direct);
    if ((flags & MPSYSTEM_ACTIVE_ENDS_WAIT) != 0) messages->end_waits();
  });
}

int mpsystem_add_handler(mpsystem_job* job, mpsystem_handler* handler, void* context) {
  return serve(job, [&](Dispatcher& /*all*/) {
    non_null(job, handler, "the handler");
    std::vector<Handler<Bytes>>& handlers = services_of(job).handlers;
    handlers.push_back(
        messages_of(job).add_handler<Bytes>([handler, context](Pe from, Bytes message) {
          handler(context, from, message.data(), message.size());
        }));
    return handlers.size() - 1;
  });
}

int mpsystem_send_active(mpsystem_job* job, uint32_t to, int handler, const void* message,
                         size_t size) {
  return serve(job, [&](Dispatcher& /*all*/) {
    const std::vector<Handler<Bytes>>& handlers = services_of(job).handlers;
    const auto index = static_cast<std::size_t>(handler);
    if (index >= handlers.size())
      throw Error(job->pe, "there is no handler " + std::to_string(handler));
    messages_of(job).send(to, handlers[index], payload_of(job, message, size));
  });
}

int mpsystem_poll_active(mpsystem_job* job) {
  return serve(job, [&](Dispatcher& /*all*/) { messages_of(job).poll(); });
}

int mpsystem_quiesce(mpsystem_job* job) {
  return serve(job, [&](Dispatcher& /*all*/) { messages_of(job).quiesce(); });
}

int mpsystem_use_termination(mpsystem_job* job, const uint32_t* opcodes, size_t count) {
  return serve(job, [&](Dispatcher& all) {
    std::optional<Termination>& termination = services_of(job).termination;
    if (termination) throw Error(job->pe, "mpsystem_use_termination has already been called");
    if (count != 0) non_null(job, opcodes, "the array of opcodes");
    termination.emplace(all, std::span(opcodes, count));
  });
}

int mpsystem_idle(mpsystem_job* job) {
  return serve(job, [&](Dispatcher& /*all*/) {
    return in_use(job, services_of(job).termination, "mpsystem_use_termination").idle();
  });
}
