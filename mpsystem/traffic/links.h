#pragma once

#include <optional>
#include <vector>

#include "mpsystem/base/life.h"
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
    // The peer's life has ended. The link opens again for its next.
    lost,
  };

  explicit Links(const JobInfo& job);

  [[nodiscard]] State state(Pe peer) const { return links_[peer].state; }
  [[nodiscard]] bool carries(Pe peer) const { return state(peer) < State::closed; }
  void close(Pe peer) { links_[peer].state = State::closed; }

  // On the main PE: the notice of this worker's quit(0) has been taken in.
  void note_farewell(Pe worker);
  [[nodiscard]] bool has_quit(Pe worker) const { return links_[worker].has_quit; }
  // Whether a life that the runtime had heard of before its quit has neither quit nor been lost.
  [[nodiscard]] bool awaits_workers() const { return awaited_ > 0; }
  // Farewells and losses so far.
  [[nodiscard]] std::uint64_t departures() const { return departures_; }

  void note_ending(const Ending& ending);
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

  // A link changes as soon as a life begins or ends. The runtime is told later, in the same order.
  void note_change(const Life& life);
  void note_told(const Life& life, bool in_quit);
  [[nodiscard]] std::uint32_t changes(Pe peer) const { return links_[peer].changes; }
  [[nodiscard]] std::uint32_t changes_told(Pe peer) const { return links_[peer].changes_told; }
  [[nodiscard]] const Standing& as_told(Pe peer) const { return links_[peer].as_told; }
  // Whether the link leads to the life that the runtime knew of after so many changes.
  [[nodiscard]] bool leads_to(Pe peer, std::uint32_t told) const {
    return changes(peer) == told && state(peer) != State::lost;
  }
  [[nodiscard]] bool is_as_told(Pe peer) const { return leads_to(peer, changes_told(peer)); }

 private:
  struct Link {
    State state = State::open;
    bool has_quit = false;
    bool is_awaited = false;
    std::uint32_t changes = 0;
    std::uint32_t changes_told = 0;
    Standing as_told;
  };

  void begin_closing(Pe peer);
  void await(Pe peer, bool is_awaited);

  Pe self_;
  std::vector<Link> links_;  // by PE number
  Pe awaited_ = 0;
  std::uint64_t departures_ = 0;
  std::optional<Ending> ending_;
};

}  // namespace mpsystem
