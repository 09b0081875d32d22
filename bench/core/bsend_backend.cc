// The kind of backend that mpsystem replaces: the Eden byte ABI over MPI_Bsend and MPI_Probe. Its
// quit is safe only because the workloads leave nothing in flight.
#include <array>

#include "bench/core/plain_mpi.h"
#include "rts/eden/mpsystem_eden.h"

uint32_t nPEs;
uint32_t thisPE;
bool IAmMainThread;

namespace {

constexpr int finish_opcode = 0x53;
std::array<char, std::size_t{64} << 20> attached_buffer;

}  // namespace

bool MP_start(int* /*argc*/, char*** /*argv*/) {
  const bench::Place place = bench::start_mpi();
  thisPE = place.pe;
  nPEs = place.pe_count;
  IAmMainThread = thisPE == 1;
  MPI_Buffer_attach(attached_buffer.data(), static_cast<int>(attached_buffer.size()));
  // A full buffer is an error of MPI_Bsend, which MP_send turns into a refusal.
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  return true;
}

bool MP_sync() { return MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS; }

bool MP_send(uint32_t pe, uint32_t opcode, uint8_t* data, uint32_t bytes) {
  return MPI_Bsend(data, static_cast<int>(bytes), MPI_BYTE, static_cast<int>(pe - 1),
                   static_cast<int>(opcode), MPI_COMM_WORLD) == MPI_SUCCESS;
}

uint32_t MP_recv(uint32_t capacity, uint8_t* into, uint32_t* opcode, uint32_t* sender) {
  MPI_Status status{};
  int urgent = 0;
  int bytes = 0;
  // The second probe gives the system opcode its priority.
  if (MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status) != MPI_SUCCESS ||
      MPI_Iprobe(MPI_ANY_SOURCE, finish_opcode, MPI_COMM_WORLD, &urgent, MPI_STATUS_IGNORE) !=
          MPI_SUCCESS ||
      MPI_Recv(into, static_cast<int>(capacity), MPI_BYTE,
               urgent != 0 ? MPI_ANY_SOURCE : status.MPI_SOURCE,
               urgent != 0 ? finish_opcode : status.MPI_TAG, MPI_COMM_WORLD,
               &status) != MPI_SUCCESS ||
      MPI_Get_count(&status, MPI_BYTE, &bytes) != MPI_SUCCESS) {
    std::abort();
  }
  *opcode = static_cast<uint32_t>(status.MPI_TAG);
  *sender = static_cast<uint32_t>(status.MPI_SOURCE + 1);
  return static_cast<uint32_t>(bytes);
}

bool MP_probe() {
  int found = 0;
  return MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE) ==
             MPI_SUCCESS &&
         found != 0;
}

bool MP_quit(int /*error*/) {
  for (uint32_t worker = 2; IAmMainThread && worker <= nPEs; ++worker) {
    while (!MP_send(worker, finish_opcode, nullptr, 0)) {
    }
  }
  void* buffer = nullptr;
  int size = 0;
  const bool detached = MPI_Buffer_detach(static_cast<void*>(&buffer), &size) == MPI_SUCCESS;
  bench::finish_mpi();
  return detached;
}
