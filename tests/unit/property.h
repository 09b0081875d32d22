// What the property tests share. rapidcheck prints its seed; RC_PARAMS="seed=N" replays one.
#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <vector>

#include "mpsystem/types.h"

namespace mpsystem::testing {

struct Message {
  Opcode opcode = 0;
  std::vector<std::byte> payload;

  bool operator==(const Message&) const = default;
};

// From `low` to `high` inclusive, over the whole range from the first test case on.
inline std::size_t pick(std::size_t low, std::size_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

// Small and large sizes are about equally likely.
inline Message pick_message(std::size_t largest) {
  Message message{static_cast<Opcode>(pick(0, opcode_count - 1)),
                  std::vector<std::byte>(pick(0, largest >> pick(0, 1) * pick(0, 12)))};
  std::size_t value = pick(0, 250);
  for (std::byte& each : message.payload) each = static_cast<std::byte>(++value % 251);
  return message;
}

}  // namespace mpsystem::testing
