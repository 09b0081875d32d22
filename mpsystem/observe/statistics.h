#pragma once

#include <string>
#include <vector>

#include "mpsystem/observe/records.h"

namespace mpsystem::observe {

// `names` has an entry for every opcode.
std::string format_statistics(Pe pe, const Summary& summary, const std::vector<std::string>& names);

}  // namespace mpsystem::observe
