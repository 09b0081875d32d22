#include "mpsystem/engine/exit_hook.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <tuple>
#include <utility>
#include <vector>

#include "mpsystem/os/process.h"

namespace mpsystem {
namespace {

// Never destroyed: it is used during exit.
struct Hooks {
  os::Process process;
  std::recursive_mutex mutex;  // a hook may make or destroy another
  std::vector<ExitHook*> live;
  std::atomic<int> failure = 0;
};

constinit std::atomic<Hooks*> latest = nullptr;

// Null if this process has made none. Those of its parent are not its own, and their lock may be
// held for good.
Hooks* own_hooks() {
  Hooks* const hooks = latest;
  return hooks == nullptr || hooks->process.forked() ? nullptr : hooks;
}

}  // namespace

ExitHook::ExitHook(std::function<void(int)> on_exit) : on_exit_(std::move(on_exit)) {
  // Registered after MPI's own handlers, so it runs before them.
  static const int failure = ::on_exit(run_all, nullptr);
  if (failure != 0) throw std::bad_alloc();
  if (Hooks* before = latest; own_hooks() == nullptr) {
    auto fresh = std::make_unique<Hooks>();
    if (latest.compare_exchange_strong(before, fresh.get())) std::ignore = fresh.release();
  }
  const std::lock_guard lock(own_hooks()->mutex);
  own_hooks()->live.push_back(this);
}

ExitHook::~ExitHook() {
  Hooks* const hooks = own_hooks();
  if (hooks == nullptr) return;
  const std::lock_guard lock(hooks->mutex);
  std::erase(hooks->live, this);
}

void ExitHook::forbid_success(int status) {
  if (Hooks* const hooks = own_hooks()) hooks->failure = status;
}

// It allocates nothing, since a signal handler may have called exit from within malloc.
void ExitHook::run_all(int status, void* /*unused*/) {
  Hooks* const hooks = own_hooks();
  if (hooks == nullptr) return;
  const std::lock_guard lock(hooks->mutex);
  const std::vector<ExitHook*>& live = hooks->live;
  for (std::size_t index = live.size(); index-- > 0;) {
    if (index < live.size()) live[index]->on_exit_(status);
  }

  if ((status & 0xff) == 0 && hooks->failure != 0) {
    static_cast<void>(std::fflush(nullptr));  // the status is a failure either way
    _exit(hooks->failure);
  }
}

}  // namespace mpsystem
