// Eden's message opcodes.
#pragma once

#include <map>
#include <string>

#include "mpsystem/types.h"

namespace mpsystem::eden {

inline constexpr Opcode pp_finish = 0x53;
inline constexpr Opcode pp_terminate = 0x5b;

inline std::map<Opcode, std::string> opcode_names() {
  return {
      {0x50, "PP_READY"},       {0x51, "PP_NEWPE"}, {0x52, "PP_PETIDS"},
      {pp_finish, "PP_FINISH"}, {0x54, "PP_FAIL"},  {0x55, "PP_RFORK"},
      {0x56, "PP_CONNECT"},     {0x57, "PP_DATA"},  {0x58, "PP_HEAD"},
      {0x59, "PP_CONSTR"},      {0x5a, "PP_PART"},  {pp_terminate, "PP_TERMINATE"},
      {0x5c, "PP_PACKET"},
  };
}

}  // namespace mpsystem::eden
