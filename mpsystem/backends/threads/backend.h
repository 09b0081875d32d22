#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"

namespace mpsystem::threads {

// The backends of PEs 1 to `pe_count`, all on one set of rings in this process.
std::vector<std::unique_ptr<Backend>> make_backends(Pe pe_count, const Settings& settings);

}  // namespace mpsystem::threads
