#include "mpsystem/threads.h"

#include "mpsystem/core/job_endpoint.h"
#include "mpsystem/core/settings.h"
#include "mpsystem/observe/observe.h"
#include "mpsystem/threads/job.h"

namespace mpsystem {

std::vector<std::unique_ptr<MPSystem>> create_threads(Pe pe_count, const Options& options) {
  Settings settings = Settings::read(options);
  settings.main_rank = 0;  // threads have no ranks
  // First, so that a bad count is not taken for a bad setting.
  auto jobs = threads::make_jobs(pe_count, settings.problem.empty() ? settings : Settings());
  if (const std::string problem = settings.problem_in(pe_count, std::nullopt); !problem.empty()) {
    throw Error(0, problem);
  }
  settings.warn_of_unknown_names(0);

  std::vector<std::unique_ptr<MPSystem>> pes;
  for (std::unique_ptr<Job>& job : jobs) {
    auto backend = std::make_unique<JobEndpoint>(std::move(job), options, settings);
    pes.push_back(observe::wrap(std::move(backend), options, settings));
  }
  return pes;
}

}  // namespace mpsystem
