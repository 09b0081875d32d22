#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mpsystem/types.h"

namespace mpsystem {

// What a program decides about its job; every PE passes the same. What the person running it
// decides comes from MPSYSTEM_* variables (docs/settings.md).
struct Options {
  // Empty means MPSYSTEM_BACKEND, or else "hybrid".
  std::string backend{};

  // Messages with these opcodes overtake data.
  std::vector<Opcode> system_opcodes{};

  // The opcode under which recv delivers a Notice. It counts as a system opcode.
  Opcode notice_opcode = max_opcode;

  // The MPI rank that becomes PE 1; the others keep their order. Unset means MPSYSTEM_MAIN_RANK,
  // or else 0.
  std::optional<int> main_rank{};

  // Promises that only the thread that initialised MPI will call, so any MPI thread level will do.
  bool main_thread_only = false;

  // For statistics and traces.
  std::map<Opcode, std::string> opcode_names{};

  // Says that the program can go on when a worker is lost, as it does under mprun --survive. recv
  // then delivers a PeerEvent under this opcode for each loss and return.
  std::optional<Opcode> peer_opcode{};
};

}  // namespace mpsystem
