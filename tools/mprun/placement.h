#pragma once

#include "tools/mprun/plan.h"

namespace mpsystem::mprun {

// Decides the number of PEs and their hosts, once `plan` has its options, environment and settings.
// Throws Refusal.
void place(Plan& plan);

}  // namespace mpsystem::mprun
