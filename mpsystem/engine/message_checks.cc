#include "mpsystem/engine/message_checks.h"

#include <algorithm>
#include <string>

#include "mpsystem/base/opcodes.h"
#include "mpsystem/base/pe_number.h"
#include "mpsystem/error.h"

namespace mpsystem {
namespace {

using std::to_string;

[[noreturn]] void reject(const JobInfo& job, Pe to, const std::string& cause) {
  throw Error(job.this_pe, "cannot send to PE " + to_string(to) + ": " + cause);
}

bool is_system_opcode(const JobInfo& job, Opcode opcode) {
  return opcode == job.notice_opcode ||
         std::ranges::find(job.system_opcodes, opcode) != job.system_opcodes.end();
}

}  // namespace

void check_data_message(const JobInfo& job, Pe to, std::size_t size) {
  if (!is_pe(to, job.pe_count)) reject(job, to, no_such_pe(to, job.pe_count));
  if (size > max_message_size) {
    reject(job, to, "a message of " + to_string(size) + " bytes is over the limit of 1 GiB");
  }
}

void check_message(const JobInfo& job, Pe to, Opcode opcode, std::size_t size, Opcode highest) {
  if (size > max_system_message_size && is_system_opcode(job, opcode)) {
    reject(job, to, "a system message of " + to_string(size) + " bytes is over the limit of 1 KiB");
  }
  check_data_message(job, to, size);
  if (opcode > highest) reject(job, to, opcodes::too_high(opcode));
}

void check_loan_opcode(const JobInfo& job, Pe to, Opcode opcode, std::size_t size) {
  check_message(job, to, opcode, size, max_opcode);
  if (is_system_opcode(job, opcode)) {
    reject(job, to, "a loan cannot carry the system opcode " + to_string(opcode));
  }
}

}  // namespace mpsystem
