#include "mpsystem/backends/mpi/thread_level.h"

#include <dlfcn.h>
#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <sstream>
#include <vector>

#include "mpsystem/base/variable.h"

namespace mpsystem::mpi {
namespace {

namespace fs = std::filesystem;

// Open MPI takes UCX by itself only for a card of InfiniBand's kind.
bool open_mpi_wants_ucx() {
  const std::string_view layers = variable("OMPI_MCA_pml");
  const bool names_ucx = layers.find("ucx") != std::string_view::npos;
  if (layers.starts_with('^') ? names_ucx : !layers.empty())
    return !layers.starts_with('^') && names_ucx;
  std::error_code absent;
  return fs::directory_iterator("/sys/class/infiniband", absent) != fs::directory_iterator();
}

std::vector<fs::path> open_mpi_plugin_folders() {
  std::vector<fs::path> folders;
  std::istringstream chosen{std::string(variable("OMPI_MCA_mca_base_component_path"))};
  for (std::string folder; std::getline(chosen, folder, ':');) folders.emplace_back(folder);
  Dl_info library{};
  if (dladdr(dlsym(RTLD_DEFAULT, "ompi_mpi_init"), &library) != 0) {
    const fs::path home = fs::path(library.dli_fname).parent_path() / "openmpi";
    folders.insert(folders.end(), {home, home / "lib/openmpi3"});  // the second is Debian's
  }
  return folders;
}

// A handle through which Open MPI's own UCX is found, or null if it has none. A plugin is loaded as
// MPI_Init is about to load it, and stays.
void* find_ucx() {
  void* const program = dlopen(nullptr, RTLD_LAZY);
  if (dlsym(program, "ucp_lib_query") != nullptr) return program;
  if (void* const linked = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD)) return linked;
  for (const fs::path& folder : open_mpi_plugin_folders()) {
    if (void* const plugin = dlopen((folder / "mca_pml_ucx.so").c_str(), RTLD_LAZY)) return plugin;
  }
  return nullptr;
}

// One that is too old to say is taken to have none, which is how UCX is built by default.
bool lacks_threads(void* ucx) {
  // As ucp_lib_attr_t, asking for its one field.
  struct {
    std::uint64_t field_mask = 1;
    int max_thread_level = 0;
  } attributes;
  constexpr int multi = 2;
  const auto query = reinterpret_cast<signed char (*)(void*)>(dlsym(ucx, "ucp_lib_query"));
  return query == nullptr || query(&attributes) != 0 || attributes.max_thread_level < multi;
}

}  // namespace

int prepare_thread_level(const Implementation& mpi) {
  // While it binds PEs to cores, it provides MPI_THREAD_SINGLE. If this fails, start says so.
  if (mpi.is_mvapich2) setenv("MV2_ENABLE_AFFINITY", "0", 0);
  // Asked for more than its UCX has, Open MPI drops UCX, and the fast network with it.
  void* const ucx = mpi.is_open_mpi && open_mpi_wants_ucx() ? find_ucx() : nullptr;
  return ucx != nullptr && lacks_threads(ucx) ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
}

std::string explain_low_level(const Implementation& mpi, int asked) {
  if (asked == MPI_THREAD_SERIALIZED) {
    return "Open MPI's UCX has no thread support. Build UCX with --enable-mt";
  }
  if (mpi.is_mvapich2 && variable("MV2_ENABLE_AFFINITY") != "0") {
    return "MVAPICH2 has no thread support while it binds to cores. Set MV2_ENABLE_AFFINITY=0";
  }
  if (asked == MPI_UNDEFINED)
    return "the program chose it. Ask MPI_Init_thread for MPI_THREAD_MULTIPLE";
  return mpi.version + " provides no more. Use an MPI that is built with thread support";
}

}  // namespace mpsystem::mpi
