#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "mpsystem/backends/host_memory.h"
#include "mpsystem/backends/mpi/communicator.h"
#include "mpsystem/backends/mpi/library.h"
#include "mpsystem/backends/mpi/mpich.h"
#include "mpsystem/backends/mpi/wire.h"
#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"

namespace mpsystem::mpi {

// A job of MPI processes, which talk through MPI alone.
class MpiBackend : public Backend {
 public:
  // Without a communicator, the job is all of MPI_COMM_WORLD.
  MpiBackend(std::optional<MPI_Comm> embedded_in, Settings settings, bool main_thread_only)
      : embedded_in_(embedded_in),
        settings_(std::move(settings)),
        main_thread_only_(main_thread_only) {}

  Membership join(Port& port, Pacing& pacing) final;
  void begin_tally(std::span<const Tally> for_each_pe) final;
  std::optional<Tally> test_tally() final;
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) final;
  void leave() final { release_mpi(true); }
  [[nodiscard]] bool is_process() const final { return true; }

 protected:
  // As HostMemory::share.
  virtual SharedMemory share_memory(const Communicator& /*all*/, Port& /*port*/, Pacing& /*pacing*/,
                                    const JobInfo& /*info*/) {
    return {};
  }

  [[nodiscard]] const Settings& settings() const { return settings_; }

 private:
  [[nodiscard]] std::string find_problem(int tcp_peers) const;
  void warn_of(const std::string& bars_helper) const;
  void release_mpi(bool started);

  std::optional<MPI_Comm> embedded_in_;
  Settings settings_;
  bool main_thread_only_;
  EventCount private_event_count_;
  mpich::FinalizeGuard finalize_guard_;

  // In the order that they are made.
  std::unique_ptr<Library> library_;
  std::unique_ptr<Communicator> all_;
  std::unique_ptr<MpiWire> wire_;

  // Shutdown either completes the barrier or aborts.
  Tally tally_;
  MPI_Request tally_request_ = MPI_REQUEST_NULL;
};

}  // namespace mpsystem::mpi
