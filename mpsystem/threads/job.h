#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpsystem/core/job.h"

namespace mpsystem::threads {

// The Jobs of PEs 1 to `pe_count`, all on one set of rings in this process.
std::vector<std::unique_ptr<Job>> make_jobs(Pe pe_count, std::optional<std::size_t> ring_size);

}  // namespace mpsystem::threads
