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
  // `job` must not have been started.
  explicit Dispatcher(std::unique_ptr<MPSystem> job);
  ~Dispatcher() override;

  void start() override { job_->start(); }
  void sync() override { job_->sync(); }
  [[nodiscard]] bool try_send(Pe to, Opcode opcode, Bytes payload) override {
    return job_->try_send(to, opcode, payload);
  }
  void send(Pe to, Opcode opcode, Bytes payload) override { job_->send(to, opcode, payload); }
  Envelope recv(Buffer into) override { return job_->recv(into); }
  [[nodiscard]] std::optional<Envelope> probe() override { return job_->probe(); }
  Event wait(Duration limit) override { return job_->wait(limit); }
  void wake() noexcept override { job_->wake(); }
  void flush() override { job_->flush(); }
  int quit(int error) override { return job_->quit(error); }
  int quit_together() override { return job_->quit_together(); }
  void gather_at_quit(Gather gather) override { job_->gather_at_quit(std::move(gather)); }
  [[nodiscard]] const JobInfo& info() const override { return job_->info(); }
  [[nodiscard]] Counters counters() const override { return job_->counters(); }
  [[nodiscard]] Engine* engine() override { return engine_; }

 private:
  friend class detail::Exchange;

  std::unique_ptr<MPSystem> job_;
  Engine* engine_;
  std::unique_ptr<detail::Exchange> exchange_;  // from the first service on, and even after quit
};

}  // namespace mpsystem
