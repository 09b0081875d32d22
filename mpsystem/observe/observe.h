// Statistics and traces, as a wrapper round any MPSystem. docs/observing.md describes the output.
#pragma once

#include <memory>

#include "mpsystem/base/settings.h"
#include "mpsystem/extended.h"

namespace mpsystem::observe {

// Returns `backend` itself unless the settings ask for statistics or a trace.
std::unique_ptr<Extended> wrap(std::unique_ptr<Extended> backend, const Options& options,
                               const Settings& settings);

}  // namespace mpsystem::observe
