#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "mpsystem/base/settings.h"
#include "mpsystem/core/bootstrap.h"
#include "mpsystem/mpi/communicator.h"
#include "mpsystem/mpi/library.h"
#include "mpsystem/mpi/mpich.h"
#include "mpsystem/mpi/wire.h"

namespace mpsystem::mpi {

// A job of MPI processes, which talk through MPI alone.
class MpiBootstrap : public Bootstrap {
 public:
  // Without a communicator, the job is all of MPI_COMM_WORLD.
  MpiBootstrap(std::optional<MPI_Comm> embedded_in, Settings settings, bool main_thread_only)
      : embedded_in_(embedded_in),
        settings_(std::move(settings)),
        main_thread_only_(main_thread_only) {}

  Membership join(Context& context) final;
  void begin_tally(std::span<const Tally> for_each_pe) final;
  std::optional<Tally> test_tally() final;
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) final;
  void leave() final { release_mpi(true); }
  [[nodiscard]] bool is_process() const final { return true; }

 protected:
  struct Shortcut {
    std::unique_ptr<Transport> transport;  // reaches the other PEs of this host, if there are any
    EventCount* event_count = nullptr;     // which they notify; null if there is no shortcut
    std::function<bool(std::size_t)> at_most_awake{};  // for HostLoad
  };

  // Collective: a faster way to the PEs of this host, for all of them or for none.
  virtual Shortcut find_shortcut(const Communicator& /*all*/, Context& /*context*/,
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
