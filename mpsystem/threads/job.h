#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpsystem/core/job.h"
#include "mpsystem/core/settings.h"

namespace mpsystem::threads {

// The Jobs of PEs 1 to `pe_count`, all on one set of rings in this process.
std::vector<std::unique_ptr<Job>> make_jobs(Pe pe_count, const Settings& settings);

}  // namespace mpsystem::threads
