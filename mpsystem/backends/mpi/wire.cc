#include "mpsystem/backends/mpi/wire.h"

#include <bit>
#include <cstdint>
#include <type_traits>

#include "mpsystem/backends/mpi/check.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::mpi {
namespace {

// An MPI_Request is an int in MPICH and a pointer in Open MPI.
using RequestBits = std::conditional_t<std::is_pointer_v<MPI_Request>, std::uintptr_t, unsigned>;

net::Wire::Handle to_handle(MPI_Request request) { return std::bit_cast<RequestBits>(request); }

MPI_Request to_request(net::Wire::Handle handle) {
  return std::bit_cast<MPI_Request>(static_cast<RequestBits>(handle));
}

std::size_t bytes_in(const MPI_Status& status, [[maybe_unused]] Pe self) {
#if defined(MPICH)
  // MPICH's ABI fixes this field, and the call would add 5% to a small message's latency.
  const int size = status.count_lo;
#else
  int size = 0;
  check(self, "MPI_Get_count", MPI_Get_count(&status, MPI_BYTE, &size));
#endif
  return static_cast<std::size_t>(size);
}

int number_of(net::Tag tag) { return static_cast<int>(tag); }
int rank_of(Pe pe) { return pe == net::any_pe ? MPI_ANY_SOURCE : static_cast<int>(pe - 1); }

}  // namespace

net::Wire::Handle MpiWire::send(Pe to, net::Tag tag, Bytes bytes, net::Mode mode) {
  const bool synchronous = mode == net::Mode::synchronous;
  MPI_Request request = MPI_REQUEST_NULL;
  check(data_.pe(), synchronous ? "MPI_Issend" : "MPI_Isend",
        (synchronous ? MPI_Issend : MPI_Isend)(bytes.data(), static_cast<int>(bytes.size()),
                                               MPI_BYTE, rank_of(to), number_of(tag),
                                               communicator(tag), &request));
  return to_handle(request);
}

net::Wire::Handle MpiWire::receive(Pe from, net::Tag tag, Buffer into) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(data_.pe(), "MPI_Irecv",
        MPI_Irecv(into.data(), static_cast<int>(into.size()), MPI_BYTE, rank_of(from),
                  number_of(tag), communicator(tag), &request));
  return to_handle(request);
}

std::optional<net::Completion> MpiWire::test(Handle handle) {
  MPI_Request request = to_request(handle);
  MPI_Status status{};
  int done = 0;
  check(data_.pe(), "MPI_Test", MPI_Test(&request, &done, &status));
  if (done == 0) return std::nullopt;
  return net::Completion{static_cast<Pe>(status.MPI_SOURCE + 1), bytes_in(status, data_.pe())};
}

std::optional<Pe> MpiWire::probe(net::Tag tag) const {
  MPI_Status status{};
  int found = 0;
  check(data_.pe(), "MPI_Iprobe",
        MPI_Iprobe(MPI_ANY_SOURCE, number_of(tag), communicator(tag), &found, &status));
  return found != 0 ? std::optional(static_cast<Pe>(status.MPI_SOURCE + 1)) : std::nullopt;
}

void MpiWire::cancel(Handle handle) noexcept {
  MPI_Request request = to_request(handle);
  check_or_abort(data_.pe(), "MPI_Cancel", MPI_Cancel(&request));
  check_or_abort(data_.pe(), "MPI_Wait", MPI_Wait(&request, MPI_STATUS_IGNORE));
}

Duration MpiWire::now() { return rough_now(); }

}  // namespace mpsystem::mpi
