#pragma once

#include <exception>

#include "mpsystem/traffic/collective_log.h"

namespace mpsystem::detail {

// The Error or Interrupted of a call with this signature, in a group that has failed.
std::exception_ptr error_in(const GroupRecord& group, Signature signature, Pe this_pe);

}  // namespace mpsystem::detail
