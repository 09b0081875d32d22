#include "mpsystem/core/exit_hook.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

namespace mpsystem {
namespace {

struct Hooks {
  std::mutex mutex;
  std::vector<ExitHook*> live;
  bool registered = false;
  std::atomic<int> failure = 0;
  std::atomic<pid_t> failed_process = 0;
};

// Never destroyed: it is used during exit.
Hooks& hooks() {
  static Hooks& all = *new Hooks;
  return all;
}

}  // namespace

ExitHook::ExitHook(std::function<void(int)> on_exit, std::function<void()> afterwards)
    : on_exit_(std::move(on_exit)), afterwards_(std::move(afterwards)) {
  const std::lock_guard lock(hooks().mutex);
  // Registered after MPI's own handlers, so it runs before them.
  if (!hooks().registered && ::on_exit(run_all, nullptr) != 0) throw std::bad_alloc();
  hooks().registered = true;
  hooks().live.push_back(this);
}

ExitHook::~ExitHook() {
  const std::lock_guard lock(hooks().mutex);
  std::erase(hooks().live, this);
}

void ExitHook::forbid_success(int status) {
  hooks().failure = status;
  hooks().failed_process = getpid();
}

void ExitHook::run_all(int status, void* /*unused*/) {
  std::vector<std::function<void(int)>> callbacks;
  {
    const std::lock_guard lock(hooks().mutex);
    for (const ExitHook* hook : hooks().live) {
      callbacks.insert(callbacks.begin(), hook->on_exit_);
      callbacks.emplace_back([afterwards = hook->afterwards_](int /*status*/) { afterwards(); });
    }
  }
  for (const auto& callback : callbacks) callback(status);

  if ((status & 0xff) == 0 && hooks().failed_process == getpid()) {
    static_cast<void>(std::fflush(nullptr));  // the status is a failure either way
    _exit(hooks().failure);
  }
}

}  // namespace mpsystem
