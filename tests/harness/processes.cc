// Each PE is a process started by mprun. MPI is initialised here, once, so that the library leaves
// it running from one job to the next. MPI's default error handler aborts, so its calls need no
// checks.
#include <doctest/doctest.h>
#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

#include "tests/harness/stage.h"

namespace mpsystem::testing {
namespace {

struct World {
  Pe size;
  Board* board;
};

// Rank 0 makes a file with no name and keeps it open. Every rank maps it through /proc.
Board* map_board() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::array<int, 2> address{getpid(), -1};
  if (rank == 0) {
    address[1] = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    REQUIRE(ftruncate(address[1], sizeof(Board)) == 0);
  }
  MPI_Bcast(address.data(), address.size(), MPI_INT, 0, MPI_COMM_WORLD);
  const auto path = "/proc/" + std::to_string(address[0]) + "/fd/" + std::to_string(address[1]);
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  void* memory = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  REQUIRE(memory != MAP_FAILED);
  close(file);
  return static_cast<Board*>(memory);
}

// Over TCP, MPICH 4.0 hangs if one rank finalises while another is still in an earlier call.
void finalise_together() {
  meet();
  MPI_Finalize();
}

const World& world() {
  static const World instance = [] {
    int level = 0;
    int size = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    Board* const shared = map_board();
    REQUIRE(std::atexit(finalise_together) == 0);
    return World{.size = static_cast<Pe>(size), .board = shared};
  }();
  return instance;
}

}  // namespace

Pe job_size() { return world().size; }

Board& board() { return *world().board; }

void run_local_pes(const Options& options, const OwningBody& body) {
  meet();  // sleeps, where a PE that came early to start would spin inside MPI
  body(create(options));
}

}  // namespace mpsystem::testing
