// The opcodes above max_opcode, and the layers that own them. They travel as data, but for the main
// PE's roll call.
#pragma once

#include <array>
#include <string>

#include "mpsystem/transport.h"

namespace mpsystem {

// The parts of a PE that have messages of their own.
enum class Layer : std::uint8_t { runtime, services, roll_call, observer };
inline constexpr std::size_t layer_count = 4;

// The call that a PE is said to be in while this layer waits.
constexpr const char* wait_name(Layer layer) {
  if (layer == Layer::runtime) return "wait";
  return layer == Layer::services ? "a service" : "sync";
}

namespace opcodes {

inline constexpr Opcode report = max_opcode + 1;  // see traffic/collective_call.h
inline constexpr Opcode batch = 241;              // active messages
inline constexpr Opcode transfer = 242;           // a piece of a channel's transfer
// Collectives have several only so that statistics and traces tell them apart.
inline constexpr Opcode barrier = 243;
inline constexpr Opcode broadcast = 244;
inline constexpr Opcode reduce = 245;
inline constexpr Opcode all_reduce = 246;
inline constexpr Opcode gather = 247;  // and all-gather and scatter
inline constexpr Opcode quiesce = 248;
inline constexpr Opcode link_test = 249;
inline constexpr Opcode termination = 250;
inline constexpr Opcode all_to_all = 251;
inline constexpr Opcode exposure = 252;  // a collective's offer of its data in place, or the reply

constexpr bool is_collective(Opcode opcode) {
  return (opcode >= barrier && opcode <= quiesce) || opcode == all_to_all || opcode == exposure;
}

inline constexpr Opcode roll_call = 253;  // see traffic/roll_call.h

inline constexpr Opcode clock_ping = 254;
inline constexpr Opcode clock_done = 255;

// A worker's notice after quit(0), which follows its data. It never leaves the engine.
inline constexpr Opcode farewell = opcode_count;
// A PeerEvent, while it is in the inbox.
inline constexpr Opcode peer_event = farewell + 1;

// The engine sends these for its own ends, so no count of messages includes them.
constexpr bool is_engines(Opcode opcode) {
  return opcode == report || opcode == roll_call || opcode >= farewell;
}

constexpr Layer owner_of(Opcode opcode) {
  if (opcode <= max_opcode || opcode >= farewell) return Layer::runtime;
  if (opcode < roll_call) return Layer::services;
  return opcode < clock_ping ? Layer::roll_call : Layer::observer;
}

// The cause to give when a runtime uses an opcode that is not its own.
inline std::string too_high(Opcode opcode) {
  return "opcode " + std::to_string(opcode) + " is over the runtime's limit of " +
         std::to_string(max_opcode);
}

}  // namespace opcodes

// Whether a sender could have written this; if not, the frame is damaged.
constexpr bool well_formed(Lane lane, Opcode opcode, std::size_t size) {
  return opcode <= opcodes::farewell &&
         size <= (lane == Lane::system ? max_system_message_size : max_message_size);
}

}  // namespace mpsystem
