// What a message must be to be sent. Each check throws an Error that names the cause.
#pragma once

#include "mpsystem/types.h"

namespace mpsystem {

void check_data_message(const JobInfo& job, Pe to, std::size_t size);
// `highest` is the last opcode that this caller may use.
void check_message(const JobInfo& job, Pe to, Opcode opcode, std::size_t size, Opcode highest);
// For the runtime's loans.
void check_loan_opcode(const JobInfo& job, Pe to, Opcode opcode, std::size_t size);

}  // namespace mpsystem
