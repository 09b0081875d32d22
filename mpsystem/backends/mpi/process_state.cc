#include "mpsystem/backends/mpi/process_state.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio_ext.h>

#include <cstdlib>
#include <string_view>

#include "mpsystem/base/text.h"
#include "mpsystem/base/variable.h"
#include "mpsystem/os/open_files.h"

namespace mpsystem::mpi {
namespace {

// It fails only if another thread has just closed the descriptor.
void close_on_exec(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

bool is_from_ucx(const struct sigaction& action) {
  Dl_info place{};
  return dladdr(reinterpret_cast<void*>(action.sa_handler), &place) != 0 &&
         std::string_view(place.dli_fname).find("libucs.") != std::string_view::npos;
}

// UCX takes its signals as it is loaded, which is before this runs, and it alone knows whose they
// were.
[[gnu::constructor]] void take_signals_back_from_ucx() {
  const auto give_back =
      reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "ucs_debug_disable_signal"));
  // Whoever set one of these wants UCX's handlers.
  for (const char* const name : {"UCX_HANDLE_ERRORS", "UCX_ERROR_SIGNALS", "UCX_DEBUG_SIGNO"}) {
    if (std::getenv(name) != nullptr) return;
  }
  for (int signal = 1; give_back != nullptr && signal < NSIG; ++signal) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) == 0 && is_from_ucx(action)) give_back(signal);
  }
}

}  // namespace

ProcessState::ProcessState()
    : buffering_{{{stdout, __fbufsize(stdout), __flbf(stdout) != 0},
                  {stderr, __fbufsize(stderr), __flbf(stderr) != 0}}},
      variables_(variable_names()),
      descriptors_(os::open_files()) {
  // It fails for the C library's own signals, here and in restore alike.
  for (int signal = 1; signal < NSIG; ++signal) {
    sigaction(signal, nullptr, &dispositions_.at(static_cast<std::size_t>(signal)));
  }
}

void ProcessState::restore() const {
  for (int signal = 1; signal < NSIG; ++signal) {
    const struct sigaction& before = dispositions_.at(static_cast<std::size_t>(signal));
    struct sigaction now{};
    if (sigaction(signal, nullptr, &now) == 0 && now.sa_handler != before.sa_handler) {
      sigaction(signal, &before, nullptr);
    }
  }

  // MPICH makes the streams unbuffered, with a buffer of one byte that setvbuf would keep.
  for (const auto& [stream, size, by_line] : buffering_) {
    if ((size <= 1 && !by_line) || __fbufsize(stream) != 1) continue;
    const std::size_t length = size > 1 ? size : BUFSIZ;
    // The stream has it for good. If this fails, output is only slower.
    static_cast<void>(std::setvbuf(stream, new char[length], by_line ? _IOLBF : _IOFBF, length));
  }

  for (const int descriptor : os::open_files()) {
    if (!descriptors_.contains(descriptor)) close_on_exec(descriptor);
  }
  if (const auto launcher = number_in<int>(variable("PMI_FD"))) close_on_exec(*launcher);

  for (const std::string& name : variable_names()) {
    if (!variables_.contains(name)) unsetenv(name.c_str());
  }
}

}  // namespace mpsystem::mpi
