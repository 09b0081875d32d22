#pragma once

#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"

namespace mpsystem {

// The backend for processes that the settings name.
std::unique_ptr<Backend> make_backend(const Options& options, Settings settings);

}  // namespace mpsystem
