#pragma once

#include <string>

#include "mpsystem/types.h"

namespace mpsystem {

// That can share memory.
inline constexpr std::size_t max_pes_on_one_host = 1024;

constexpr bool is_pe(Pe pe, std::size_t pe_count) { return static_cast<Pe>(pe - 1) < pe_count; }

// The cause to give when it is not.
inline std::string no_such_pe(Pe pe, std::size_t pe_count) {
  return "there is no PE " + std::to_string(pe) + "; the job has PEs 1 to " +
         std::to_string(pe_count);
}

}  // namespace mpsystem
