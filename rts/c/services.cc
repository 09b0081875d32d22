#include "rts/c/services.h"

using namespace mpsystem;
using namespace mpsystem::c;

static_assert(MPSYSTEM_MAX_ACTIVE_MESSAGE_SIZE == max_active_message_size);

namespace {

template <typename Service>
Service& in_use(mpsystem_job* job, std::optional<Service>& service, const char* opener) {
  if (!service) throw Error(job->pe, std::string(opener) + " has not been called");
  return *service;
}

ActiveMessages& messages_of(mpsystem_job* job) {
  return in_use(job, services_of(job).messages, "mpsystem_use_active_messages");
}

std::optional<Termination>& termination_of(mpsystem_job* job, mpsystem_group* group) {
  Services& services = services_of(job);
  return group != nullptr ? services.groups.at(job, group).termination : services.termination;
}

const char* opener_of_termination(const mpsystem_group* group) {
  return group != nullptr ? "mpsystem_group_use_termination" : "mpsystem_use_termination";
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

int mpsystem_group_create(mpsystem_job* job, const uint32_t* pes, size_t count, uint32_t tag,
                          mpsystem_group** group) {
  return serve(job, [&](Dispatcher& all) {
    *non_null(job, group, "the place for the group") = nullptr;
    if (count != 0) non_null(job, pes, "the array of PEs");
    *group = services_of(job).groups.add(Group(all, std::span(pes, count), tag));
  });
}

int mpsystem_group_destroy(mpsystem_job* job, mpsystem_group* group) {
  return serve(job, [&](Dispatcher& /*all*/) {
    if (group != nullptr) services_of(job).groups.remove(job, group);
  });
}

int mpsystem_group_use_termination(mpsystem_job* job, mpsystem_group* group,
                                   const uint32_t* opcodes, size_t count) {
  return serve(job, [&](Dispatcher& /*all*/) {
    std::optional<Termination>& termination = termination_of(job, group);
    if (termination)
      throw Error(job->pe, opener_of_termination(group) + std::string(" has already been called"));
    if (count != 0) non_null(job, opcodes, "the array of opcodes");
    termination.emplace(scope_of(job, group), std::span(opcodes, count));
  });
}

int mpsystem_group_idle(mpsystem_job* job, mpsystem_group* group) {
  return serve(job, [&](Dispatcher& /*all*/) {
    return in_use(job, termination_of(job, group), opener_of_termination(group)).idle();
  });
}

int mpsystem_use_termination(mpsystem_job* job, const uint32_t* opcodes, size_t count) {
  return mpsystem_group_use_termination(job, nullptr, opcodes, count);
}

int mpsystem_idle(mpsystem_job* job) { return mpsystem_group_idle(job, nullptr); }
