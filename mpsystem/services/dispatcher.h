// Lets a runtime and the services share one job.
#pragma once

#include <memory>

#include "mpsystem/mpsystem.h"

namespace mpsystem {
namespace detail {
class Exchange;
}

// A service cannot finish, because the job is ending or a PE that it needs has quit. Any notice is
// still there for recv.
class MPSYSTEM_API Interrupted : public Error {
 public:
  using Error::Error;
};

// An MPSystem that can also carry services. While a service waits, the runtime's own messages are
// set aside, and recv then returns them as if they had never been touched. Every PE of the job must
// use one, and it must outlive its services.
class MPSYSTEM_API Dispatcher final : public MPSystem {
 public:
  // `backend` must not have been started.
  explicit Dispatcher(std::unique_ptr<MPSystem> backend);
  ~Dispatcher() override;

  void start() override;
  void sync() override;
  [[nodiscard]] bool try_send(Pe to, Opcode opcode, Bytes payload) override;
  void send(Pe to, Opcode opcode, Bytes payload) override;
  Envelope recv(Buffer into) override;
  [[nodiscard]] std::optional<Envelope> probe() override;
  Event wait(Duration limit) override;
  void wake() noexcept override;
  void flush() override;
  int quit(int error) override;
  int quit_together() override;
  void gather_at_quit(Gather gather) override;
  [[nodiscard]] const JobInfo& info() const override;
  [[nodiscard]] Counters counters() const override;

 private:
  friend class detail::Exchange;
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace mpsystem
