// What the C functions of the services share.
#pragma once

#include <memory_resource>
#include <optional>
#include <unordered_map>

#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/request.h"
#include "mpsystem/services/termination.h"
#include "rts/c/job.h"
#include "rts/c/mpsystem_services.h"

namespace mpsystem::c {

// Owns what C's handles stand for. A handle is a number that is never used again, so one that has
// been spent is always found out.
template <typename Handle, typename Value>
class Handles {
 public:
  explicit Handles(const char* name) : name_(name) {}

  template <typename Argument>
  Handle* add(Argument argument) {
    values_.emplace(++last_, std::move(argument));
    return reinterpret_cast<Handle*>(last_);  // NOLINT(performance-no-int-to-ptr)
  }
  Value& at(const mpsystem_job* job, const Handle* handle) { return find(job, handle)->second; }
  void remove(const mpsystem_job* job, const Handle* handle) { values_.erase(find(job, handle)); }

 private:
  auto find(const mpsystem_job* job, const Handle* handle) {
    const auto found = values_.find(reinterpret_cast<std::uintptr_t>(handle));
    if (found != values_.end()) return found;
    throw Error(job->pe, std::string("there is no such ") + name_ + ", or not any more");
  }

  const char* name_;
  std::uintptr_t last_ = 0;
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::unordered_map<std::uintptr_t, Value> values_{&memory_};
};

struct GroupInUse {
  explicit GroupInUse(Group made) : group(std::move(made)) {}

  Group group;
  std::optional<Termination> termination;
};

struct Services : Attachment {
  std::optional<ActiveMessages> messages;
  std::vector<Handler<Bytes>> handlers;
  std::optional<Termination> termination;
  Handles<mpsystem_group, GroupInUse> groups{"group"};
  Handles<mpsystem_request, Request> requests{"request"};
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

// These two are for such a body.
inline Services& services_of(mpsystem_job* job) { return static_cast<Services&>(*job->services); }

inline Scope scope_of(mpsystem_job* job, const mpsystem_group* group) {
  if (group == nullptr) return static_cast<Dispatcher&>(started(job));
  return services_of(job).groups.at(job, group).group;
}

}  // namespace mpsystem::c
