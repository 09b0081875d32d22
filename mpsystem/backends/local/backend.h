#pragma once

#include "mpsystem/backends/local/group.h"
#include "mpsystem/base/settings.h"

namespace mpsystem::local {

// A job of processes that mprun has started on one host, without MPI. By itself, a process is a job
// of one PE.
class LocalBackend final : public Backend {
 public:
  explicit LocalBackend(Settings settings) : settings_(std::move(settings)) {}

  Membership join(Port& port, Pacing& pacing) override;
  void begin_tally(std::span<const Tally> for_each_pe) override {
    group_->begin_tally(for_each_pe);
  }
  std::optional<Tally> test_tally() override { return group_->test_tally(self_); }
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) override {
    group_->gather(self_, blob, consume);
  }
  void leave() override;
  [[nodiscard]] bool is_process() const override { return true; }

 private:
  os::FileDescriptor find_group();
  [[nodiscard]] std::string find_problem() const;
  void agree(std::size_t step, const std::string& complaint);

  Settings settings_;
  std::optional<Group> group_;
  bool launched_ = false;  // by mprun, as a job of this backend
  Pe self_ = 0;
  // Mapped for as long as the Backend lives, since wake may notify its event count even after
  // quit.
  os::Mapping memory_;
};

}  // namespace mpsystem::local
