#pragma once

#include "mpsystem/services/collectives.h"
#include "mpsystem/services/detail/roster.h"

namespace mpsystem::detail {

constexpr bool is_uneven(CollectiveKind kind) {
  return kind >= CollectiveKind::uneven_gather && kind <= CollectiveKind::uneven_all_to_all;
}

// Throws Error if the operands do not suit their collective, or the group.
Signature check_operands(const Roster& roster, const Operands& operands);

}  // namespace mpsystem::detail
