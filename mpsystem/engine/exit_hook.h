#pragma once

#include <functional>

namespace mpsystem {

// While it lives, `exit` calls `on_exit` with its status. The newest hook runs first.
class ExitHook {
 public:
  explicit ExitHook(std::function<void(int)> on_exit);
  ExitHook(const ExitHook&) = delete;
  ExitHook& operator=(const ExitHook&) = delete;
  ~ExitHook();

  // A job failed with no quit to return `status`, so the program cannot know. If it now exits with
  // 0, it exits with `status` instead.
  static void forbid_success(int status);

 private:
  static void run_all(int status, void* unused);

  std::function<void(int)> on_exit_;
};

}  // namespace mpsystem
