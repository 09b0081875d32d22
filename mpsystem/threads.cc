#include "mpsystem/threads.h"

#include "mpsystem/base/settings.h"
#include "mpsystem/core/native_endpoint.h"
#include "mpsystem/observe/observe.h"
#include "mpsystem/threads/bootstrap.h"

namespace mpsystem {

std::vector<std::unique_ptr<MPSystem>> create_threads(Pe pe_count, const Options& options) {
  Settings settings = Settings::read(options);
  settings.main_rank = 0;  // threads have no ranks
  // First, so that a bad count is not taken for a bad setting.
  auto bootstraps =
      threads::make_bootstraps(pe_count, settings.problem.empty() ? settings : Settings());
  if (const std::string problem = settings.problem_in(pe_count, std::nullopt); !problem.empty()) {
    throw Error(0, problem);
  }
  settings.warn_of_unknown_names(0);

  std::vector<std::unique_ptr<MPSystem>> pes;
  for (std::unique_ptr<Bootstrap>& bootstrap : bootstraps) {
    auto backend = std::make_unique<NativeEndpoint>(std::move(bootstrap), options, settings);
    pes.push_back(observe::wrap(std::move(backend), options, settings));
  }
  return pes;
}

}  // namespace mpsystem
