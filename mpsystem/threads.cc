#include "mpsystem/threads.h"

#include "mpsystem/core/endpoint.h"
#include "mpsystem/core/settings.h"
#include "mpsystem/observe/observe.h"
#include "mpsystem/threads/job.h"

namespace mpsystem {

std::vector<std::unique_ptr<MPSystem>> create_threads(Pe pe_count, const Options& options) {
  const Settings settings = Settings::read(options);
  if (!settings.problem.empty()) throw Error(0, settings.problem);
  settings.warn_of_unknown_names(0);

  std::vector<std::unique_ptr<MPSystem>> pes;
  for (std::unique_ptr<Job>& job : threads::make_jobs(pe_count, settings.ring_size)) {
    auto backend = std::make_unique<Endpoint>(std::move(job), options, settings.quit_timeout);
    pes.push_back(observe::wrap(std::move(backend), options, settings));
  }
  return pes;
}

}  // namespace mpsystem
