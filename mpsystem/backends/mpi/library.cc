#include "mpsystem/backends/mpi/library.h"

#include <cfenv>

#include "mpsystem/backends/mpi/check.h"
#include "mpsystem/backends/mpi/isolation.h"
#include "mpsystem/backends/mpi/mpich.h"
#include "mpsystem/backends/mpi/process_state.h"
#include "mpsystem/backends/mpi/thread_level.h"
#include "mpsystem/error.h"
#include "mpsystem/launcher/launcher.h"
#include "mpsystem/os/plain_locale.h"
#include "mpsystem/os/process.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem::mpi {
namespace {

// Keeps what the program has set from MPI as that starts or ends, and from the threads that it
// starts: a timer would fail its system calls, a locale would change how it reads numbers, and a
// floating-point trap would kill it.
class Shelter {
 public:
  Shelter() { static_cast<void>(std::feholdexcept(&floating_point_)); }
  Shelter(const Shelter&) = delete;
  Shelter& operator=(const Shelter&) = delete;
  ~Shelter() { static_cast<void>(std::fesetenv(&floating_point_)); }

 private:
  os::SignalBlock all_but_fatal_{
      {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS}};
  os::PlainLocale locale_;
  std::fenv_t floating_point_{};
};

}  // namespace

Library::Library(bool main_thread_only) {
  static const os::Process owner;
  if (owner.forked())
    throw Error(0, "cannot start in a child made by fork: MPI belongs to its parent");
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
  if (initialized != 0) check(0, "MPI_Query_thread", MPI_Query_thread(&level));
  const int asked = initialized != 0 ? MPI_UNDEFINED : initialise(level);

  if (level >= MPI_THREAD_MULTIPLE) return;
  const std::string cause = explain_low_level(implementation_, asked);
  if (level < MPI_THREAD_SERIALIZED && !main_thread_only) {
    throw Error(0, "cannot start: MPI's thread level is below MPI_THREAD_SERIALIZED, as " + cause +
                       ", or set Options::main_thread_only");
  }
  bars_helper_ = "MPI's thread level is below MPI_THREAD_MULTIPLE, as " + cause;
}

int Library::initialise(int& level) {
  const Shelter shelter;
  launcher::report(launcher::joined);
  const ProcessState before;
  mpich::skip_device_search(implementation_);
  avoid_what_is_denied();
  const int asked = prepare_thread_level(implementation_);
  check(0, "MPI_Init_thread", MPI_Init_thread(nullptr, nullptr, asked, &level));
  initialised_here_ = true;
  before.restore();
  launcher::hide_from_children();
  return asked;
}

Library::~Library() {
  if (!initialised_here_) return;
  const Shelter shelter;
  check_or_abort(0, "MPI_Finalize", MPI_Finalize());
  launcher::report(launcher::left);
}

}  // namespace mpsystem::mpi
