#pragma once

#include "mpsystem/backends/one_host.h"
#include "mpsystem/base/settings.h"
#include "mpsystem/os/memory.h"

namespace mpsystem::local {

// A job of processes that mprun has started on one host, without MPI. By itself, a process is a job
// of one PE.
class LocalBackend final : public OneHostBackend {
 public:
  explicit LocalBackend(Settings settings) : settings_(std::move(settings)) {}

  Membership join(Port& port, Pacing& pacing) override;
  void leave() override;
  [[nodiscard]] bool is_process() const override { return true; }

 private:
  os::FileDescriptor find_meeting();
  [[nodiscard]] std::string find_problem() const;
  void agree(std::size_t step, const std::string& complaint);

  Settings settings_;
  os::Mapping meetings_memory_;
  bool launched_ = false;  // by mprun, as a job of this backend
  // Mapped for as long as the Backend lives, since wake may notify its event count even after
  // quit.
  os::Mapping memory_;
};

}  // namespace mpsystem::local
