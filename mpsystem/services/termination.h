// Finds out, without ever waiting, that the runtime has run out of work on every PE, or on every
// member of a group.
#pragma once

#include <memory>
#include <span>

#include "mpsystem/services/group.h"

namespace mpsystem {

// A job or a group has one of these at a time, on every member. In a group, only messages between
// members count. Its own messages end the job's wait with Event::woken.
class MPSYSTEM_API Termination {
 public:
  // Messages under `opcodes` can give a PE work; none means all. Leave out those that idle PEs keep
  // sending, such as requests to steal.
  explicit Termination(Scope scope, std::span<const Opcode> opcodes = {});
  Termination(const Termination&) = delete;
  Termination& operator=(const Termination&) = delete;
  ~Termination();

  // Says that this PE is idle: it will send none of those messages until it receives one. Returns
  // true, once on each PE, when all are idle and none is in flight. The next call begins a new
  // phase. Call it before each wait while idle. Throws Interrupted if it never could return true.
  [[nodiscard]] bool idle();

 private:
  class Detector;

  std::unique_ptr<Detector> detector_;
};

}  // namespace mpsystem
