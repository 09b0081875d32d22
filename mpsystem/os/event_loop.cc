#include "mpsystem/os/event_loop.h"

#include <algorithm>
#include <array>

namespace mpsystem::os {

using namespace std::chrono_literals;

Duration EventLoop::now() const {
  return stopped_at_.value_or(std::chrono::steady_clock::now().time_since_epoch() - uncounted_);
}

void EventLoop::stop_clock() { stopped_at_ = now(); }

void EventLoop::restart_clock() {
  const Duration stopped_at = now();
  stopped_at_.reset();
  uncounted_ += now() - stopped_at;
}

bool EventLoop::run_until(const std::function<bool()>& done, Duration limit) {
  const Duration deadline = limit == forever ? forever : now() + limit;
  while (!done()) {
    if (now() >= deadline) return false;
    turn(deadline);
  }
  return true;
}

void EventLoop::turn(Duration deadline) {
  for (const Timer* timer : timers_) deadline = std::min(deadline, timer->due_);
  int limit = -1;
  if (deadline != forever && !stopped_at_) {
    const Duration left = std::clamp<Duration>(deadline - now(), 0s, 1h);
    limit = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
  }
  std::array<epoll_event, 64> events{};
  for (const epoll_event& event : epoll_.wait(events, limit)) {
    const std::uint64_t id = event.data.u64;
    const auto found = callbacks_.find(id);
    if (found != callbacks_.end()) std::function(found->second)();  // a copy, in case it is erased
  }
  for (Timer* timer : timers_) {
    if (timer->due_ > now()) continue;
    timer->cancel();
    timer->on_due_();
  }
}

Watch::Watch(EventLoop& loop, const FileDescriptor& file, std::uint32_t events,
             std::function<void()> on_ready)
    : loop_(loop), file_(file.get()), events_(events), id_(loop.next_id_++) {
  loop.epoll_.add(file_, events, id_);
  loop.callbacks_.emplace(id_, std::move(on_ready));
}

Watch::~Watch() {
  loop_.epoll_.remove(file_);
  loop_.callbacks_.erase(id_);
}

void Watch::await(std::uint32_t events) {
  if (std::exchange(events_, events) != events) loop_.epoll_.change(file_, events, id_);
}

Timer::Timer(EventLoop& loop, std::function<void()> on_due)
    : loop_(loop), on_due_(std::move(on_due)) {
  loop.timers_.push_back(this);
}

}  // namespace mpsystem::os
