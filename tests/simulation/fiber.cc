#include "tests/simulation/fiber.h"

#include <sanitizer/common_interface_defs.h>

#include <cstdlib>

// AddressSanitizer must be told of each change of stack. Without it, these two are null.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

namespace mpsystem::testing {
namespace {

constexpr std::size_t stack_size = std::size_t{96} << 10;

Fiber* entering = nullptr;  // makecontext cannot pass a pointer

void leave_stack(void** saved, const void* next, std::size_t size) {
  if (&__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(saved, next, size);
}

void reach_stack(void* saved, const void** previous, std::size_t* size) {
  if (&__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(saved, previous, size);
  }
}

}  // namespace

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)), stack_(stack_size) {
  if (getcontext(&own_) != 0) std::abort();
  own_.uc_stack = {.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_size};
  own_.uc_link = &caller_;
  makecontext(&own_, &Fiber::enter, 0);
}

void Fiber::enter() {
  Fiber& self = *entering;
  reach_stack(nullptr, &self.caller_stack_, &self.caller_stack_size_);
  self.body_();
  self.finished_ = true;
  leave_stack(nullptr, self.caller_stack_, self.caller_stack_size_);
}

void Fiber::resume() {
  entering = this;
  void* saved = nullptr;
  leave_stack(&saved, stack_.data(), stack_size);
  if (swapcontext(&caller_, &own_) != 0) std::abort();
  reach_stack(saved, nullptr, nullptr);
}

void Fiber::suspend() {
  void* saved = nullptr;
  leave_stack(&saved, caller_stack_, caller_stack_size_);
  if (swapcontext(&own_, &caller_) != 0) std::abort();
  reach_stack(saved, nullptr, nullptr);
}

}  // namespace mpsystem::testing
