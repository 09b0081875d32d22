// The yardstick: plain MPI, with no copy and no promise beyond MPI's own.
#include <algorithm>
#include <array>

#include "bench/core/plain_mpi.h"

namespace bench {
namespace {

constexpr long window = 64;
constexpr int data_tag = 0;
constexpr int acknowledgement_tag = 1;

int rank_of(unsigned pe) { return static_cast<int>(pe - 1); }
int size_of(Payload payload) { return static_cast<int>(payload.size()); }

// Calls `post` for each message, and `acknowledge` after each window of them has completed.
template <typename Post, typename Acknowledge>
void in_windows(long count, Post post, Acknowledge acknowledge) {
  std::array<MPI_Request, window> requests{};
  std::array<MPI_Status, window> statuses{};
  for (; count > 0; count -= window) {
    const auto batch = std::span(requests).first(static_cast<std::size_t>(std::min(count, window)));
    for (MPI_Request& request : batch) post(&request);
    MPI_Waitall(static_cast<int>(batch.size()), batch.data(), statuses.data());
    acknowledge();
  }
}

}  // namespace

Place start(int /*argc*/, char** /*argv*/) { return start_mpi(); }
void finish() { finish_mpi(); }

void send(unsigned to, Payload payload) {
  MPI_Send(payload.data(), size_of(payload), MPI_BYTE, rank_of(to), data_tag, MPI_COMM_WORLD);
}

void receive(unsigned from, Payload into) {
  MPI_Recv(into.data(), size_of(into), MPI_BYTE, rank_of(from), data_tag, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
}

bool probe() {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return found != 0;
}

void receive_idly(unsigned from, Payload into) {
  while (!probe()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  receive(from, into);
}

void send_stream(unsigned to, Payload payload, long count) {
  in_windows(
      count,
      [&](MPI_Request* request) {
        MPI_Isend(payload.data(), size_of(payload), MPI_BYTE, rank_of(to), data_tag, MPI_COMM_WORLD,
                  request);
      },
      [&] {
        MPI_Recv(nullptr, 0, MPI_BYTE, rank_of(to), acknowledgement_tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
      });
}

// A window shares one buffer, as in the OSU benchmarks. That keeps it in cache, like ours.
void receive_stream(unsigned from, Payload into, long count) {
  in_windows(
      count,
      [&](MPI_Request* request) {
        MPI_Irecv(into.data(), size_of(into), MPI_BYTE, rank_of(from), data_tag, MPI_COMM_WORLD,
                  request);
      },
      [&] { MPI_Send(nullptr, 0, MPI_BYTE, rank_of(from), acknowledgement_tag, MPI_COMM_WORLD); });
}

}  // namespace bench
