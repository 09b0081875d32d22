// Each PE is a process started by mprun. MPI is initialised here, once, so that the library leaves
// it running from one job to the next. MPI's default error handler aborts, so its calls need no
// checks. The local and tcp backends run one job after another by themselves.
#include <doctest/doctest.h>
#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

#include "mpsystem/api/create.h"
#include "mpsystem/os/memory.h"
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

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// launch.cc has made the board.
World world_without_mpi() {
  const os::FileDescriptor file(open(variable("TEST_BOARD").c_str(), O_RDWR | O_CLOEXEC));
  static const os::Mapping memory = os::Mapping::shared(file, sizeof(Board));
  return {static_cast<Pe>(std::stoul(variable("PMI_SIZE"))),
          reinterpret_cast<Board*>(memory.data())};
}

const World& world() {
  static const World instance = [] {
    const std::string backend = variable("MPSYSTEM_BACKEND");
    if (backend == "local" || backend == "tcp") return world_without_mpi();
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

void run_local_pes(const Options& options, const BackendBody& body) {
  meet();  // sleeps, where a PE that came early to start would spin inside MPI
  // A backend may hide it from children, and so from the next job.
  const std::string trace = variable("MPSYSTEM_TRACE");
  body(make_backend(options, Settings::read(options)));
  if (variable("MPSYSTEM_TRACE") != trace) REQUIRE(setenv("MPSYSTEM_TRACE", trace.c_str(), 1) == 0);
}

}  // namespace mpsystem::testing
