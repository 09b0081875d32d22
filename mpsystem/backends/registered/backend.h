#pragma once

#include "mpsystem/base/settings.h"
#include "mpsystem/bootstrap.h"
#include "mpsystem/engine/backend.h"

namespace mpsystem::registered {

// A job of processes that meet through a user's Bootstrap, and talk through its Transport.
class RegisteredBackend final : public Backend {
 public:
  using Factory = std::function<std::unique_ptr<Bootstrap>()>;

  RegisteredBackend(Factory factory, Settings settings)
      : factory_(std::move(factory)), settings_(std::move(settings)) {}

  Membership join(Port& port, Pacing& pacing) override;
  void begin_tally(std::span<const Tally> for_each_pe) override;
  std::optional<Tally> test_tally() override;
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) override;
  void leave() override;
  [[nodiscard]] bool is_process() const override { return true; }

 private:
  using Value = std::vector<std::byte>;

  Value await_value(int writer);
  std::vector<Value> all_gather(Bytes own);
  void agree_on_settings();

  Factory factory_;
  Settings settings_;
  std::unique_ptr<Bootstrap> bootstrap_;
  EventCount event_count_;
  std::vector<int> ranks_;  // [pe - 1]
  Pe self_ = 0;
  Tally tally_;
  Pe tallied_ = 0;  // the PEs up to this one are in tally_
};

}  // namespace mpsystem::registered
