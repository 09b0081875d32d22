// embedded: an MPI program that lends its even ranks to a job, and then carries on with MPI.
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "mpsystem/embed.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/run_job.h"

namespace {

// The last of `ranks` becomes the main PE.
int add_up_ranks(MPI_Comm ranks, int world_rank) {
  int count = 0;
  MPI_Comm_size(ranks, &count);
  const auto embed = [ranks](const mpsystem::Options& options) {
    return mpsystem::create_embedded(ranks, options);
  };
  const auto body = [world_rank](mpsystem::Dispatcher& job) {
    int sum = world_rank;
    mpsystem::reduce(job, sum, mpsystem::op::sum, mpsystem::main_pe);
    if (job.this_pe() == mpsystem::main_pe) {
      std::printf("rank %d is PE 1 of %u, whose ranks add up to %d\n", world_rank, job.pe_count(),
                  sum);
    }
  };
  return mpsystem::run_job(embed, body, {.main_rank = count - 1});
}

}  // namespace

// MPI's default error handler aborts, so its calls need no checks.
int main(int argc, char** argv) {
  int level = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  int status = rank % 2 == 0 ? add_up_ranks(half, rank) : 0;
  MPI_Comm_free(&half);

  MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  // Without a pause after the last collective, MPICH 4.0 over TCP can hang in MPI_Finalize.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  MPI_Finalize();
  return status;
}
