// A worker that mprun starts again has several lives, one after another.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "mpsystem/transport.h"

namespace mpsystem {

// A PE's latest life.
struct Standing {
  std::uint32_t incarnation = 0;
  bool is_up = true;
  bool is_expected = false;  // it is lost, and its next life is being started

  [[nodiscard]] bool is_in_first_life() const { return is_up && incarnation == 0; }
  [[nodiscard]] bool has_outlived(std::uint32_t life) const {
    return incarnation > life || (incarnation == life && !is_up);
  }
};

// What mprun says of a life as it begins or ends.
struct Life : Standing {
  Pe pe = 0;
  std::int32_t status = 0;  // as in PeerEvent
  bool is_late = false;     // it began after the job had
  std::uint32_t host = 0;
  unsigned port = 0;
  std::vector<std::string> addresses{};  // of its host, the likeliest first
};

// A transport that can go on when a peer's life ends. Nothing is sent to that peer until greet.
class Severable : public Transport {
 public:
  // Shows `salvage` each whole message that has come from that PE, which it must take, and drops
  // all else that lies between the two. The life's process can no longer touch shared memory.
  virtual void cut_off(const Life& life, const std::function<void(const Offer&)>& salvage) = 0;
  // From now on, it talks to this life.
  virtual void greet(const Life& life) = 0;
};

}  // namespace mpsystem
