#pragma once

#include "mpsystem/base/settings.h"
#include "mpsystem/core/endpoint.h"
#include "mpsystem/core/exit_hook.h"
#include "mpsystem/core/foreign_transport.h"

namespace mpsystem {

// Puts the layers' interface on a backend or wrapper of the user's, which starts, syncs and quits
// in its own way.
class ForeignEndpoint final : public Endpoint {
 public:
  // With `settings`, it checks them as the built-in backends do.
  ForeignEndpoint(std::unique_ptr<MPSystem> backend, std::optional<Settings> settings);
  ~ForeignEndpoint() override;

  // How many exist in this process. Each may pass the layers' opcodes to a backend under it, on
  // any thread, by the calls that a runtime uses.
  static int alive();
  // Any may have under it a backend that bars a helper thread.
  static void bar_helpers();

  void start() override;
  void sync() override;
  int descriptor() override;
  Event wait_as(Layer layer, Duration limit) override;
  void wake() noexcept override {
    if (state_ != State::created && process_.saw_fork()) return;
    backend_->wake();
    event_count_.notify();
  }
  Flush flush_within(Duration limit, bool wakeable) override;
  int quit(int error) override { return leave(error, false); }
  int quit_together() override { return leave(0, true); }
  void gather_at_quit(Gather gather) override;
  [[nodiscard]] Counters counters() const override {
    return exclusively([this] { return backend_->counters(); });
  }

 private:
  struct Counted {
    Counted();
    ~Counted();
  };

  [[nodiscard]] bool may_be_wrapped() const override { return alive() > 1; }
  void compare_settings();
  bool carries_settings();
  std::string difference_from_main();
  [[noreturn]] void fail(const std::string& cause);
  int leave(int error, bool together);
  int finish_own_part(bool job_goes_on);
  void abandon(int error, bool ends_job);

  Counted counted_;
  std::optional<Settings> settings_;
  ForeignTransport* transport_ = nullptr;  // Traffic owns it
  std::optional<ExitHook> exit_hook_;
  EventCount event_count_;  // only this process notifies it
  // Last, because its destructor may quit, and the gathers then use the other members.
  std::unique_ptr<MPSystem> backend_;
};

}  // namespace mpsystem
