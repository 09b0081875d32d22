#pragma once

#include "mpsystem/engine/backend.h"

namespace mpsystem::testing {

// For a test that changes a part of a real backend.
class ForwardingBackend : public Backend {
 public:
  explicit ForwardingBackend(std::unique_ptr<Backend> real) : real_(std::move(real)) {}

  Membership join(Port& port, Pacing& pacing) override { return real_->join(port, pacing); }
  void begin_tally(std::span<const Tally> for_each_pe) override { real_->begin_tally(for_each_pe); }
  std::optional<Tally> test_tally() override { return real_->test_tally(); }
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) override {
    real_->gather(blob, consume);
  }
  void leave() override { real_->leave(); }
  [[nodiscard]] bool is_process() const override { return real_->is_process(); }

 private:
  std::unique_ptr<Backend> real_;
};

}  // namespace mpsystem::testing
