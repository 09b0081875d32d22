#include "mpsystem/peers.h"

#include "mpsystem/engine/engine.h"

namespace mpsystem {

bool is_up(MPSystem& job, Pe pe) { return Engine::of(&job, "is_up").as_heard(pe).is_up; }

bool is_expected(MPSystem& job, Pe pe) {
  return Engine::of(&job, "is_expected").as_heard(pe).is_expected;
}

}  // namespace mpsystem
