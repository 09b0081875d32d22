#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "mpsystem/core/job.h"
#include "mpsystem/core/settings.h"
#include "mpsystem/mpi/communicator.h"
#include "mpsystem/mpi/library.h"
#include "mpsystem/mpi/wire.h"

namespace mpsystem::mpi {

// A job of MPI processes, which talk through MPI alone.
class MpiJob : public Job {
 public:
  // Without a communicator, the job is all of MPI_COMM_WORLD.
  MpiJob(std::optional<MPI_Comm> embedded_in, Settings settings, bool main_thread_only)
      : embedded_in_(embedded_in),
        settings_(std::move(settings)),
        main_thread_only_(main_thread_only) {}

  Membership join(Context& context) final;
  void begin_tally(std::span<const Tally> for_each_pe) final;
  std::optional<Tally> test_tally() final;
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) final;
  void leave() final;
  [[nodiscard]] bool is_process() const final { return true; }

 protected:
  struct Shortcut {
    std::unique_ptr<Transport> transport;  // reaches the other PEs of this host, if there are any
    Bell* bell = nullptr;                  // which they ring; null if there is no shortcut
    std::function<bool(std::size_t)> at_most_awake{};  // for Crowd
  };

  // Collective: a faster way to the PEs of this host, for all of them or for none.
  virtual Shortcut find_shortcut(const Communicator& /*all*/, Context& /*context*/,
                                 const JobInfo& /*info*/) {
    return {};
  }

  [[nodiscard]] const Settings& settings() const { return settings_; }

 private:
  [[nodiscard]] std::string find_problem() const;

  std::optional<MPI_Comm> embedded_in_;
  Settings settings_;
  bool main_thread_only_;
  Bell private_bell_;
  bool careful_finalize_ = false;

  // In the order that they are made.
  std::unique_ptr<Library> library_;
  std::unique_ptr<Communicator> all_;
  std::unique_ptr<MpiWire> wire_;

  // Shutdown either completes the barrier or aborts.
  Tally tally_;
  MPI_Request tally_request_ = MPI_REQUEST_NULL;
};

}  // namespace mpsystem::mpi
