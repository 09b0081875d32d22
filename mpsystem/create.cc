// The backends for processes, by name.
#include <map>
#include <mutex>

#include "mpsystem/base/settings.h"
#include "mpsystem/core/foreign_endpoint.h"
#include "mpsystem/core/native_endpoint.h"
#include "mpsystem/embed.h"
#include "mpsystem/hybrid/bootstrap.h"
#include "mpsystem/local/bootstrap.h"
#include "mpsystem/mpi/bootstrap.h"
#include "mpsystem/mpi/communicator.h"
#include "mpsystem/observe/observe.h"

namespace mpsystem {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, Factory> factories;
};

// Made on first use, since a backend may register from a static initialiser.
Registry& registry() {
  static Registry instance;
  return instance;
}

// "local" is not reserved, as programs could register that name before it was built in.
bool is_reserved(const std::string& name) { return name == "hybrid" || name == "mpi"; }

// A bad name is reported by start, like any bad setting, so that every PE learns of it.
std::unique_ptr<MPSystem> create_built_in(std::optional<MPI_Comm> embedded_in,
                                          const Options& options, Settings settings,
                                          const std::string& other_names) {
  const bool local = settings.backend == "local" && !embedded_in;
  if (!local && !is_reserved(settings.backend) && settings.problem.empty()) {
    settings.problem = std::string(options.backend.empty() ? "bad setting MPSYSTEM_BACKEND="
                                                           : "unknown backend ") +
                       settings.backend + ": expected one of hybrid, mpi" + other_names;
  }
  std::unique_ptr<Bootstrap> bootstrap;
  if (local) {
    bootstrap = std::make_unique<local::LocalBootstrap>(settings);
  } else if (settings.backend == "hybrid") {
    bootstrap =
        std::make_unique<hybrid::HybridBootstrap>(embedded_in, settings, options.main_thread_only);
  } else {
    bootstrap =
        std::make_unique<mpi::MpiBootstrap>(embedded_in, settings, options.main_thread_only);
  }
  return observe::wrap(std::make_unique<NativeEndpoint>(std::move(bootstrap), options, settings),
                       options, settings);
}

}  // namespace

void register_backend(const std::string& name, Factory factory) {
  if (name.empty() || !factory) throw Error(0, "a backend needs a name and a factory");
  const std::lock_guard lock(registry().mutex);
  if (is_reserved(name) || !registry().factories.emplace(name, std::move(factory)).second) {
    throw Error(0, "there is already a backend named " + name);
  }
}

std::unique_ptr<MPSystem> create(const Options& options) {
  const Settings settings = Settings::read(options);
  Factory factory;
  std::string other_names = ", local";
  {
    const std::lock_guard lock(registry().mutex);
    for (const auto& [name, each] : registry().factories) {
      other_names += ", " + name;
      if (name == settings.backend) factory = each;
    }
  }
  if (!factory) return create_built_in(std::nullopt, options, settings, other_names);
  return observe::wrap(std::make_unique<ForeignEndpoint>(factory(options), settings), options,
                       settings);
}

std::unique_ptr<MPSystem> create_embedded(MPI_Comm communicator, const Options& options) {
  mpi::check_embeddable(communicator);
  return create_built_in(communicator, options, Settings::read(options), "");
}

}  // namespace mpsystem
