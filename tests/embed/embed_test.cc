// Jobs inside a program that uses MPI itself. The harness has initialised it. MPI's default error
// handler aborts, so its calls need no checks.
#include "mpsystem/embed.h"

#include <doctest/doctest.h>

#include <array>
#include <cstdlib>

#include "mpsystem/services/collectives.h"
#include "mpsystem/services/run_job.h"
#include "tests/harness/harness.h"

namespace mpsystem::testing {
namespace {

int world_size() { return static_cast<int>(job_size()); }

int world_rank() {
  int rank = 0;
  meet();  // the harness initialises MPI on first use
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int run_embedded(MPI_Comm ranks, const std::function<void(Dispatcher&)>& body,
                 const Options& options = {}) {
  return run_job([ranks](const Options& given) { return create_embedded(ranks, given); }, body,
                 options);
}

// Runs a job, and returns the world rank of each of its PEs.
std::vector<int> ranks_by_pe(MPI_Comm ranks, int own_rank, const Options& options = {}) {
  std::vector<int> all;
  const auto body = [&](Dispatcher& job) {
    all.resize(job.pe_count());
    gather(job, own_rank, all, main_pe);
    broadcast(job, all, main_pe);
  };
  CHECK(run_embedded(ranks, body, options) == 0);
  return all;
}

std::vector<int> world_led_by(int first) {
  std::vector<int> ranks{first};
  for (int rank = 0; rank < world_size(); ++rank) {
    if (rank != first) ranks.push_back(rank);
  }
  return ranks;
}

TEST_CASE("jobs run side by side on any communicators, numbered in their order") {
  const int rank = world_rank();
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  std::vector<int> expected;
  for (int other = world_size() - 1; other >= 0; --other) {
    if (other % 2 == rank % 2) expected.push_back(other);
  }
  CHECK(ranks_by_pe(half, rank) == expected);
  CHECK(ranks_by_pe(MPI_COMM_SELF, rank) == std::vector{rank});

  Dispatcher job(create_embedded(half));
  job.start();
  MPI_Comm_free(&half);
  job.sync();
  barrier(job);
  CHECK(job.quit_together() == 0);
}

TEST_CASE("the caller, or else MPSYSTEM_MAIN_RANK, chooses the main PE") {
  const int rank = world_rank();
  const int last = world_size() - 1;
  CHECK(ranks_by_pe(MPI_COMM_WORLD, rank) == world_led_by(0));
  REQUIRE(setenv("MPSYSTEM_MAIN_RANK", std::to_string(last).c_str(), 1) == 0);
  CHECK(ranks_by_pe(MPI_COMM_WORLD, rank) == world_led_by(last));
  CHECK(ranks_by_pe(MPI_COMM_WORLD, rank, {.main_rank = last / 2}) == world_led_by(last / 2));
  const auto check_not_embedded = [&](Dispatcher& job) {
    CHECK((job.this_pe() == main_pe) == (rank == last));
  };
  CHECK(run_job(create, check_not_embedded) == 0);
  REQUIRE(unsetenv("MPSYSTEM_MAIN_RANK") == 0);
}

TEST_CASE("hosts follow the ranks when they are reordered") {
  const int rank = world_rank();
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int first_on_host = rank;
  MPI_Bcast(&first_on_host, 1, MPI_INT, 0, host);
  MPI_Comm_free(&host);
  const auto body = [&](Dispatcher& job) {
    int first_on_main_host = first_on_host;
    broadcast(job, first_on_main_host, main_pe);
    const bool one_host = std::getenv("MPIR_CVAR_NUM_CLIQUES") == nullptr;
    CHECK((job.info().hosts[job.this_pe() - 1] == 0) ==
          (one_host || first_on_host == first_on_main_host));
  };
  CHECK(run_embedded(MPI_COMM_WORLD, body, {.main_rank = world_size() / 2}) == 0);
}

TEST_CASE("a bad start is refused on every rank, and the next one works") {
  const int rank = world_rank();
  CHECK_THROWS_WITH_AS(create_embedded(MPI_COMM_NULL), doctest::Contains("MPI_COMM_NULL"), Error);
  for (const int main_rank : {-1, world_size()}) {
    CHECK_THROWS_WITH_AS(create_embedded(MPI_COMM_WORLD, {.main_rank = main_rank})->start(),
                         doctest::Contains("bad main rank"), Error);
  }
  if (world_size() > 1) {
    CHECK_THROWS_AS(create_embedded(MPI_COMM_WORLD, {.main_rank = rank})->start(), Error);

    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - (rank % 2), 0, &both);
    CHECK_THROWS_WITH_AS(create_embedded(both), doctest::Contains("intercommunicator"), Error);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
  }
  CHECK(ranks_by_pe(MPI_COMM_WORLD, rank) == world_led_by(0));
}

TEST_CASE("the program's own MPI traffic passes a job by, however it ends") {
  const int rank = world_rank();
  const int next = (rank + 1) % world_size();
  const int previous = (rank + world_size() - 1) % world_size();
  constexpr int tags = 8;
  for (const int error : {0, 5}) {
    // Messages wait unreceived on the world, and a receive of anything waits on `listening`.
    MPI_Comm listening = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &listening);
    std::array<MPI_Request, tags + 1> requests{};
    int heard = -1;
    MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, listening, &requests[tags]);
    for (int tag = 0; tag < tags; ++tag) {
      MPI_Isend(&rank, 1, MPI_INT, next, tag, MPI_COMM_WORLD,
                &requests.at(static_cast<unsigned>(tag)));
    }

    for (MPI_Comm ranks : {MPI_COMM_WORLD, listening}) {
      const auto job = create_embedded(ranks);
      job->start();
      job->sync();
      const std::vector<std::byte> unread(100'000);
      for (Pe to = 1; to <= job->pe_count(); ++to) job->send(to, 0, unread);
      CHECK(job->quit(job->this_pe() == main_pe ? error : 0) == error);
    }

    for (int tag = 0; tag < tags; ++tag) {
      int sender = -1;
      MPI_Status status;
      MPI_Recv(&sender, 1, MPI_INT, previous, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
      CHECK(status.MPI_TAG == tag);
      CHECK(sender == previous);
    }
    MPI_Send(&rank, 1, MPI_INT, next, 0, listening);
    std::array<MPI_Status, tags + 1> statuses{};
    MPI_Waitall(tags + 1, requests.data(), statuses.data());
    CHECK(heard == previous);
    MPI_Comm_free(&listening);
  }
}

int handled_errors = 0;

void count_mpi_error(MPI_Comm* /*communicator*/, int* /*code*/, ...) { ++handled_errors; }

TEST_CASE("the program's error handlers stay its own") {
  const int rank = world_rank();
  MPI_Comm ranks = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_mpi_error, &handler);
  MPI_Comm_set_errhandler(ranks, handler);
  const auto misuse_mpi = [&] { MPI_Send(&rank, 1, MPI_INT, world_size(), 0, ranks); };

  CHECK(run_embedded(ranks, [&](Dispatcher& /*job*/) { misuse_mpi(); }) == 0);
  misuse_mpi();
  CHECK(handled_errors == 2);
  MPI_Errhandler_free(&handler);
  MPI_Comm_free(&ranks);

  for (MPI_Comm untouched : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    MPI_Comm_get_errhandler(untouched, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
  }
}

// MPICH has about 2,000 communicators to give.
TEST_CASE("a job gives back what it took from MPI") {
  static_cast<void>(world_rank());
  for (int count = 0; count < 2100 && world_size() == 1; ++count) {
    REQUIRE(run_embedded(MPI_COMM_WORLD, barrier) == 0);
  }
}

}  // namespace
}  // namespace mpsystem::testing
