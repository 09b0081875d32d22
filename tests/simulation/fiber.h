#pragma once

#include <ucontext.h>

#include <functional>

#include "mpsystem/base/block.h"

namespace mpsystem::testing {

// A function with a stack of its own, which can stop in the middle of a blocking call.
class Fiber {
 public:
  // `body` must not throw, nor suspend while it handles an exception.
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() = default;

  // Runs the body until it suspends or returns.
  void resume();
  // Called by the body.
  void suspend();

  [[nodiscard]] bool finished() const { return finished_; }

 private:
  static void enter();

  std::function<void()> body_;
  Block stack_;
  ucontext_t own_{};
  ucontext_t caller_{};
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_size_ = 0;
  bool finished_ = false;
};

}  // namespace mpsystem::testing
