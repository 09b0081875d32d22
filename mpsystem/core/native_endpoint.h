#pragma once

#include "mpsystem/base/settings.h"
#include "mpsystem/core/bootstrap.h"
#include "mpsystem/core/endpoint.h"
#include "mpsystem/core/exit_hook.h"
#include "mpsystem/core/monitor.h"
#include "mpsystem/work/ledger.h"

namespace mpsystem {

// The MPSystem of every built-in backend. They differ only in their Bootstrap.
class NativeEndpoint final : public Endpoint {
 public:
  NativeEndpoint(std::unique_ptr<Bootstrap> bootstrap, const Options& options,
                 const Settings& settings);
  ~NativeEndpoint() override;

  void start() override;
  void sync() override;
  void wake() noexcept override;
  int quit(int error) override { return leave(error, false); }
  int quit_together() override { return leave(0, true); }
  void gather_at_quit(Gather gather) override;
  [[nodiscard]] Counters counters() const override;
  [[nodiscard]] work::Ledger& ledger() override;

 private:
  [[nodiscard]] bool may_be_wrapped() const override;
  [[nodiscard]] Counters read_counters() const;
  int leave(int error, bool together);
  void abandon(int error, const char* how);

  std::unique_ptr<Bootstrap> bootstrap_;
  std::unique_ptr<Monitor> monitor_;
  std::unique_ptr<work::Ledger> own_ledger_;  // if this PE is a thread
  Settings settings_;
  std::vector<Gather> gathers_;
  std::optional<ExitHook> exit_hook_;
  std::optional<std::uint64_t> frames_before_quit_;
  int status_ = 0;
  std::atomic<EventCount*> event_count_ = nullptr;  // for whoever calls wake
};

}  // namespace mpsystem
