// What a PE knows of the others, in a job that survives its workers. Each answer is as of the
// PeerEvents that this PE has received. docs/surviving.md is the manual.
#pragma once

#include "mpsystem/mpsystem.h"

namespace mpsystem {

[[nodiscard]] MPSYSTEM_API bool is_up(MPSystem& job, Pe pe);

// Whether it is lost and mprun is starting it again, so that another PeerEvent will soon come.
[[nodiscard]] MPSYSTEM_API bool is_expected(MPSystem& job, Pe pe);

}  // namespace mpsystem
