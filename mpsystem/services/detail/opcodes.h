// The opcodes of the services. All are data opcodes, so one PE's messages to another keep their
// order.
#pragma once

#include "mpsystem/types.h"

namespace mpsystem::detail::opcodes {

inline constexpr Opcode farewell = max_opcode + 1;  // the sender's last message
inline constexpr Opcode batch = farewell + 1;       // active messages
inline constexpr Opcode transfer = batch + 1;       // a piece of a channel's transfer

// Each collective has its own, so PEs that disagree about which comes next are found out.
inline constexpr Opcode barrier = transfer + 1;
inline constexpr Opcode broadcast = barrier + 1;
inline constexpr Opcode reduce = broadcast + 1;
inline constexpr Opcode all_reduce = reduce + 1;
inline constexpr Opcode gather = all_reduce + 1;
inline constexpr Opcode quiesce = gather + 1;
inline constexpr Opcode measure_links = quiesce + 1;

constexpr bool is_service(Opcode opcode) { return opcode >= farewell && opcode <= measure_links; }

}  // namespace mpsystem::detail::opcodes
