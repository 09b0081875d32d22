#pragma once

#include <optional>
#include <vector>

#include "mpsystem/traffic/terms.h"

namespace mpsystem {

// What has become of this PE's link to each other PE.
class Links {
 public:
  enum class State : std::uint8_t {
    open,
    // The peer has quit, or the job is ending. A message that finds no room is dropped.
    closing,
    // One has been dropped. The peer may still be reading and must not see a gap, so all are.
    closed,
  };

  Links(Pe self, Pe pe_count) : self_(self), links_(pe_count + 1) {}

  [[nodiscard]] State state(Pe peer) const { return links_[peer].state; }
  void close(Pe peer) { links_[peer].state = State::closed; }

  // On the main PE: the notice of this worker's quit(0) has been taken in.
  void note_farewell(Pe worker) {
    links_[worker].has_quit = true;
    ++farewells_;
    begin_closing(worker);
  }
  [[nodiscard]] bool has_quit(Pe worker) const { return links_[worker].has_quit; }
  [[nodiscard]] Pe farewells() const { return farewells_; }

  void note_ending(const Ending& ending) {
    if (ending_) return;
    ending_ = ending;
    for (Pe peer = main_pe; peer < links_.size(); ++peer) begin_closing(peer);
  }
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

 private:
  struct Link {
    State state = State::open;
    bool has_quit = false;
  };

  void begin_closing(Pe peer) {
    if (peer != self_ && state(peer) == State::open) links_[peer].state = State::closing;
  }

  Pe self_;
  std::vector<Link> links_;  // by PE number
  Pe farewells_ = 0;
  std::optional<Ending> ending_;
};

}  // namespace mpsystem
