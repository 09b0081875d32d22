#pragma once

#include <span>

#include "mpsystem/types.h"

namespace mpsystem::eden {

// Throws Error unless the first argument after the program's name is the job's number of PEs, or 0.
void check_pe_count(std::span<char* const> arguments, const JobInfo& job);

}  // namespace mpsystem::eden
