#pragma once

namespace mpsystem {

// The right to use a concurrent job's state, which one thread has at a time. A call gives it up for
// whatever takes long, and must expect other calls to have run meanwhile.
class Turn {
 public:
  virtual void step_out() noexcept = 0;
  // Always takes the turn. Then, if `call` is named and quit has begun, it throws Error.
  virtual void step_in(const char* call) = 0;
  // Whether another thread is waiting for it. It may be asked without the turn.
  [[nodiscard]] virtual bool is_wanted() const = 0;

  // If `action` throws, the turn stays given up, and the job can only be aborted.
  template <typename Action>
  void give_up_for(const char* call, Action action) {
    step_out();
    action();
    step_in(call);
  }

 protected:
  ~Turn() = default;
};

}  // namespace mpsystem
