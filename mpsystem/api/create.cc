// The backends for processes, by name.
#include "mpsystem/api/create.h"

#include <map>
#include <mutex>

#include "mpsystem/backends/hybrid/backend.h"
#include "mpsystem/backends/local/backend.h"
#include "mpsystem/backends/mpi/backend.h"
#include "mpsystem/backends/registered/backend.h"
#include "mpsystem/backends/surviving/backend.h"
#include "mpsystem/backends/tcp/backend.h"
#include "mpsystem/embed.h"
#include "mpsystem/engine/engine.h"

namespace mpsystem {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, BootstrapFactory> factories;
};

// Made on first use, since a backend may register from a static initialiser.
Registry& registry() {
  static Registry instance;
  return instance;
}

// A bad name is reported by start, like any bad setting, so that every PE learns of it.
void note_bad_name(Settings& settings, const Options& options, const std::string& expected) {
  if (!settings.problem.empty()) return;
  settings.problem =
      (options.backend.empty() ? "bad setting MPSYSTEM_BACKEND=" : "unknown backend ") +
      settings.backend + ": expected one of " + expected;
}

std::unique_ptr<Backend> over_mpi(std::optional<MPI_Comm> embedded_in, const Options& options,
                                  const Settings& settings) {
  if (built_in_named(settings.backend) == BuiltIn::hybrid) {
    return std::make_unique<hybrid::HybridBackend>(embedded_in, settings, options.main_thread_only);
  }
  return std::make_unique<mpi::MpiBackend>(embedded_in, settings, options.main_thread_only);
}

}  // namespace

std::unique_ptr<Backend> make_backend(const Options& options, Settings settings) {
  const std::optional<BuiltIn> built_in = built_in_named(settings.backend);
  if (options.peer_opcode && (built_in == BuiltIn::local || built_in == BuiltIn::tcp) &&
      launcher::offers_survival()) {
    return std::make_unique<surviving::SurvivingBackend>(settings);
  }
  if (built_in == BuiltIn::local) return std::make_unique<local::LocalBackend>(settings);
  if (built_in == BuiltIn::tcp) return std::make_unique<tcp::TcpBackend>(settings);
  if (!built_in) {
    const std::lock_guard lock(registry().mutex);
    const auto& factories = registry().factories;
    if (const auto found = factories.find(settings.backend); found != factories.end()) {
      return std::make_unique<registered::RegisteredBackend>(
          [factory = found->second, options] { return factory(options); }, settings);
    }
    std::string names = "hybrid, mpi, local, tcp";
    for (const auto& [name, factory] : factories) names += ", " + name;
    note_bad_name(settings, options, names);
  }
  return over_mpi(std::nullopt, options, settings);
}

void register_backend(const std::string& name, BootstrapFactory factory) {
  if (name.empty() || !factory) throw Error(0, "a backend needs a name and a factory");
  const std::lock_guard lock(registry().mutex);
  if (built_in_named(name) || !registry().factories.emplace(name, std::move(factory)).second) {
    throw Error(0, "there is already a backend named " + name);
  }
}

std::unique_ptr<MPSystem> create(const Options& options) {
  const Settings settings = Settings::read(options);
  return std::make_unique<Engine>(make_backend(options, settings), options, settings);
}

std::unique_ptr<MPSystem> create_embedded(MPI_Comm communicator, const Options& options) {
  mpi::check_embeddable(communicator);
  Settings settings = Settings::read(options);
  const std::optional<BuiltIn> built_in = built_in_named(settings.backend);
  if (built_in != BuiltIn::hybrid && built_in != BuiltIn::mpi) {
    note_bad_name(settings, options, "hybrid, mpi");
  }
  return std::make_unique<Engine>(over_mpi(communicator, options, settings), options, settings);
}

}  // namespace mpsystem
