#include "mpsystem/backends/mpi/isolation.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "mpsystem/base/text.h"
#include "mpsystem/base/variable.h"
#include "mpsystem/os/kernel_file.h"
#include "mpsystem/os/seccomp.h"

namespace mpsystem::mpi {
namespace {

// The first one maps every user to itself. A kernel without the file has no other.
bool in_first_user_namespace() {
  std::istringstream map = os::kernel_file("/proc/self/uid_map");
  std::uint64_t inside = 0;
  std::uint64_t outside = 0;
  std::uint64_t count = 0;
  return !map || (map >> inside >> outside >> count && count == UINT32_MAX);
}

// The PEs cannot be asked yet. If MPICH's launcher is in this namespace, it has put them all there.
bool may_have_own_user_namespace() {
  if (in_first_user_namespace()) return false;
  ucred launcher{};
  socklen_t size = sizeof launcher;
  const int socket = number_in<int>(variable("PMI_FD")).value_or(-1);
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &launcher, &size) != 0) return true;
  std::error_code denied;
  return !std::filesystem::equivalent("/proc/self/ns/user",
                                      "/proc/" + std::to_string(launcher.pid) + "/ns/user", denied);
}

// It tries its call whatever UCX_TLS says, and a filter may kill for that. UCX has read its
// variable for modules by now. If this fails, UCX is left to find the denial by itself.
void keep_cma_from_loading() {
  using Setter = signed char (*)(const char*, const char*);
  const auto set = reinterpret_cast<Setter>(dlsym(RTLD_DEFAULT, "ucs_global_opts_set_value"));
  if (set != nullptr && variable("UCX_MODULES").empty()) set("MODULES", "^cma");
}

}  // namespace

// UCX's posix opens /proc/PID/fd, and its cma calls process_vm_readv. If setenv fails, MPI says
// what it may not do.
void avoid_what_is_denied() {
  const bool isolated = prctl(PR_GET_DUMPABLE) != 1 || may_have_own_user_namespace();
  const bool filtered = !os::filter_allows_process_vm();
  if (isolated || filtered) {
    setenv("MPIR_CVAR_CH4_CMA_ENABLE", "0", 0);
    setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0);
  }
  if (filtered) keep_cma_from_loading();
  // With ^ it names the transports to leave out. Any other list is the user's last word.
  std::string transports(variable("UCX_TLS"));
  if (!isolated || (!transports.empty() && transports.front() != '^')) return;
  transports += transports.empty() ? "^" : ",";
  // UCX complains of a name that it does not have.
  setenv("UCX_TLS", (transports + (filtered ? "posix" : "posix,cma")).c_str(), 1);
}

}  // namespace mpsystem::mpi
