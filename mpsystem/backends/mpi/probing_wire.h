#pragma once

#include <vector>

#include "mpsystem/backends/mpi/implementation.h"
#include "mpsystem/backends/mpi/wire.h"

namespace mpsystem::mpi {

// Over UCX, MPICH 5.0 loses a message that arrived before its MPI_ANY_SOURCE receive was posted.
// This wire holds such a receive back until a probe has named the sender.
class ProbingWire final : public MpiWire {
 public:
  static bool is_needed(const Implementation& mpi) { return mpi.mpich_major >= 5; }

  using MpiWire::MpiWire;

  Handle receive(Pe from, net::Tag tag, Buffer into) override;
  std::optional<net::Completion> test(Handle handle) override;
  void cancel(Handle handle) noexcept override;

 private:
  struct Held {
    bool in_use = false;
    net::Tag tag{};
    Buffer into{};
    std::optional<Handle> posted{};
  };

  // MPICH's own requests have 32 bits. Handles from here on count through held_.
  static constexpr Handle first_held = Handle{1} << 63;

  std::vector<Held> held_;
};

}  // namespace mpsystem::mpi
