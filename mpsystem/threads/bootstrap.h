#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpsystem/base/settings.h"
#include "mpsystem/core/bootstrap.h"

namespace mpsystem::threads {

// The Jobs of PEs 1 to `pe_count`, all on one set of rings in this process.
std::vector<std::unique_ptr<Bootstrap>> make_bootstraps(Pe pe_count, const Settings& settings);

}  // namespace mpsystem::threads
