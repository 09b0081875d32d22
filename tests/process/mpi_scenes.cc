// Through MPI's profiling interface, these scenes see what the library asks of MPI, and play MPIs
// that are not here.
#include <mpi.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "mpsystem/base/variable.h"
#include "mpsystem/events.h"
#include "tests/process/scene.h"
#include "tests/support/seccomp.h"

namespace mpsystem::testing {
namespace {

std::string asked;  // of MPI_Init_thread
int greetings = 0;  // empty sends, which only the guard of MPI_Finalize makes

// Each PE sends to the next, more than a frame holds.
void exchange(MPSystem& job) {
  const std::vector<std::byte> sent(300'000, std::byte{7});
  std::vector<std::byte> received(sent.size());
  job.send(job.this_pe() % job.pe_count() + 1, 1, sent);
  while (job.recv(received).opcode != 1) continue;
  DEMAND(received == sent);
}

const Scene plain("exchange", [](const std::string& /*argument*/) {
  const auto job = synced_job();
  exchange(*job);
  if (job->this_pe() == main_pe) {
    say(std::to_string(job->pe_count()) + (job->info().shared_memory ? " sharing" : " apart"));
  }
  return job->quit_together();
});

const Scene report("say_what_is_asked", [](const std::string& /*argument*/) {
  const auto job = synced_job();
  exchange(*job);
  if (job->this_pe() == main_pe) say(asked);
  return job->quit_together();
});

// The helper thread is at work on the messages while the program calls MPI.
const Scene own_calls("own_mpi_calls", [](const std::string& /*argument*/) {
  const auto job = synced_job();
  int level = 0;
  MPI_Query_thread(&level);
  DEMAND(level == MPI_THREAD_MULTIPLE);
  std::vector<std::byte> message(2'000'000);
  for (int round = 0; round < 5; ++round) {
    job->send(job->this_pe() % job->pe_count() + 1, 1, message);
    for (int count = 0; count < 20; ++count) MPI_Barrier(MPI_COMM_WORLD);
    while (job->recv(message).opcode != 1) continue;
  }
  return job->quit_together();
});

const Scene filtered("filtered", [](const std::string& action) {
  DEMAND(forbid(SYS_process_vm_readv, SYS_process_vm_writev,
                action == "kill" ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM));
  const auto job = synced_job();
  exchange(*job);
  const int status = job->quit_together();
  if (job->this_pe() == main_pe) say(greetings > 0 ? "guarded" : "unguarded");
  return status;
});

const Scene parent("run_child", [](const std::string& command) {
  const auto job = synced_job();
  DEMAND(job->this_pe() != main_pe || std::system(command.c_str()) == 0);
  return job->quit_together();
});

}  // namespace
}  // namespace mpsystem::testing

using mpsystem::variable;

int MPI_Get_library_version(char* version, int* resultlen) {
  const std::string played(variable("PLAYED_MPI"));
  if (played.empty()) return PMPI_Get_library_version(version, resultlen);
  *resultlen = static_cast<int>(played.size());
  std::memcpy(version, played.c_str(), played.size() + 1);
  return MPI_SUCCESS;
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  mpsystem::testing::asked = std::string(required == MPI_THREAD_MULTIPLE ? "multiple" : "less") +
                             (variable("HWLOC_COMPONENTS").empty() ? "" : ", no PCI");
  const bool binds =
      variable("PLAYED_MPI").starts_with("MVAPICH2") && variable("MV2_ENABLE_AFFINITY") != "0";
  const int result = PMPI_Init_thread(argc, argv, required, provided);
  if (binds) *provided = MPI_THREAD_SINGLE;
  return result;
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (count == 0) ++mpsystem::testing::greetings;
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

// Plays a UCX that was built with or without thread support.
extern "C" [[gnu::visibility("default")]] signed char ucp_lib_query(void* attributes) {
  const int most = variable("PLAYED_UCX") == "threads" ? 2 : 1;
  std::memcpy(static_cast<char*>(attributes) + sizeof(std::uint64_t), &most, sizeof most);
  return 0;
}
