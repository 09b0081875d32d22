#include "mpsystem/mpi/library.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <thread>

#include "mpsystem/error.h"
#include "mpsystem/launcher/launcher.h"
#include "mpsystem/mpi/check.h"
#include "mpsystem/mpi/process_state.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem::mpi {
namespace {

// In MPI_Finalize, MPICH 4 over TCP asks each peer that it has sent to for a confirmation, then
// waits in a barrier that answers nobody, so a request that comes late hangs. None is late if every
// PE has sent to every other, and confirms only from inside MPI_Finalize, after making its own
// requests. MpiJob::leave sees to the first, and this pause, free of MPI calls, to the second.
constexpr auto finalize_pause = std::chrono::milliseconds(100);
constexpr bool finalize_hangs_over_tcp = mpich_major_version > 0 && mpich_major_version < 5;

// MPICH 5 removes its files from /dev/shm only in MPI_Finalize, so a killed job would leave them.
constexpr bool keeps_shared_files = mpich_major_version >= 5;

// Keeps a runtime's timer from failing MPI's system calls, or landing on the threads that it
// starts.
os::SignalBlock block_all_but_fatal_signals() {
  return os::SignalBlock(
      {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS});
}

// MPICH has hwloc read every PCI device, to choose among network cards. That is a third of MPI_Init
// on a virtual machine, and a job on one host has no use for it. ProcessState undoes this.
void skip_device_search() {
  const char* const here = std::getenv("MPI_LOCALNRANKS");
  const char* const everywhere = std::getenv("PMI_SIZE");
  if (here == nullptr || everywhere == nullptr || std::string_view(here) != everywhere) return;
  setenv("HWLOC_COMPONENTS", "-pci,-linuxio", 0);  // if it fails, the start is only slower
}

std::string library_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  check(0, "MPI_Get_library_version", MPI_Get_library_version(text.data(), &length));
  text.resize(text.find_first_of(std::string_view("\n,\0", 3)));
  std::ranges::replace(text, '\t', ' ');
  const auto spare = std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(spare.begin(), spare.end());
  return text;
}

}  // namespace

Library::Library(bool main_thread_only, int thread_level) : version_(library_version()) {
  int finalized = 0;
  check(0, "MPI_Finalized", MPI_Finalized(&finalized));
  if (finalized != 0) {
    throw Error(0,
                "cannot start: MPI has been finalised. To run several jobs in one process, "
                "initialise MPI before the first");
  }
  int initialized = 0;
  check(0, "MPI_Initialized", MPI_Initialized(&initialized));
  int level = MPI_THREAD_SINGLE;
  if (initialized != 0) {
    check(0, "MPI_Query_thread", MPI_Query_thread(&level));
  } else {
    const os::SignalBlock block = block_all_but_fatal_signals();
    launcher::report(launcher::joined);
    const ProcessState before;
    skip_device_search();
    check(0, "MPI_Init_thread", MPI_Init_thread(nullptr, nullptr, thread_level, &level));
    initialised_here_ = true;
    before.restore();
    launcher::hide_from_children();
  }
  // A program that initialised MPI may be calling it at any time.
  allows_helper_ = level >= (initialised_here_ ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE);
  if (level < MPI_THREAD_SERIALIZED && !main_thread_only) {
    throw Error(0,
                "cannot start: MPI's thread level is below MPI_THREAD_SERIALIZED. Ask "
                "MPI_Init_thread for that, or set Options::main_thread_only");
  }
}

Library::~Library() {
  if (!initialised_here_) return;
  const os::SignalBlock block = block_all_but_fatal_signals();
  if (pause_) std::this_thread::sleep_for(finalize_pause);
  check_or_abort(0, "MPI_Finalize", MPI_Finalize());
  launcher::report(launcher::left);
}

void Library::unlink_shared_files() const {
  if (!keeps_shared_files || !initialised_here_) return;
  std::ifstream maps("/proc/self/maps");
  for (std::string mapping; std::getline(maps, mapping);) {
    const std::size_t path = mapping.find("/dev/shm/mpich_");
    // It fails for all but the first PE of a host, and then there is nothing to do.
    if (path != std::string::npos) unlink(&mapping[path]);
  }
}

bool Library::finalize_may_hang(bool several_hosts) const {
  // One host uses TCP only when told to.
  const char* const transports = std::getenv("UCX_TLS");
  const bool tcp_named =
      transports != nullptr && std::string_view(transports).find("tcp") != std::string_view::npos;
  return finalize_hangs_over_tcp && initialised_here_ && (several_hosts || tcp_named);
}

}  // namespace mpsystem::mpi
