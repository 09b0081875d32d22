#include "mpsystem/threads.h"

#include "mpsystem/backends/threads/backend.h"
#include "mpsystem/base/settings.h"
#include "mpsystem/engine/engine.h"

namespace mpsystem {

std::vector<std::unique_ptr<MPSystem>> create_threads(Pe pe_count, const Options& options) {
  Settings settings = Settings::read(options);
  settings.main_rank = 0;  // threads have no ranks
  // First, so that a bad count is not taken for a bad setting.
  auto backends =
      threads::make_backends(pe_count, settings.problem.empty() ? settings : Settings());
  if (const std::string problem = settings.problem_in(pe_count, std::nullopt); !problem.empty()) {
    throw Error(0, problem);
  }
  settings.warn_of_unknown_names(0);

  std::vector<std::unique_ptr<MPSystem>> pes;
  pes.reserve(backends.size());
  for (std::unique_ptr<Backend>& backend : backends) {
    pes.push_back(std::make_unique<Engine>(std::move(backend), options, settings));
  }
  return pes;
}

}  // namespace mpsystem
