#include "mpsystem/mpi/library.h"

#include <algorithm>
#include <string_view>

#include "mpsystem/error.h"
#include "mpsystem/launcher/launcher.h"
#include "mpsystem/mpi/check.h"
#include "mpsystem/mpi/mpich.h"
#include "mpsystem/mpi/process_state.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem::mpi {
namespace {

// Keeps a runtime's timer from failing MPI's system calls, or landing on the threads that it
// starts.
os::SignalBlock block_all_but_fatal_signals() {
  return os::SignalBlock(
      {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS});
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
    mpich::skip_device_search();
    mpich::avoid_ptrace_if_not_dumpable();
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
  check_or_abort(0, "MPI_Finalize", MPI_Finalize());
  launcher::report(launcher::left);
}

}  // namespace mpsystem::mpi
