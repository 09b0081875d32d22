#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "mpsystem/traffic/outbox.h"

namespace mpsystem {

// What one thread's flush waits for: all that was accepted before this was made, and not what other
// threads go on sending.
class FlushGoal {
 public:
  FlushGoal(const Outbox& outbox, const Links& links, Pe pe_count)
      : outbox_(outbox), links_(links) {
    for (Pe to = main_pe; to <= pe_count; ++to) {
      Peer peer{to, links.changes(to), outbox.queued_for(to).entered};
      if (!is_flushed(peer)) peers_.push_back(std::move(peer));
    }
  }

  bool is_reached() {
    for (Peer& peer : peers_) peer.flushed = peer.flushed || is_flushed(peer);
    return std::ranges::all_of(peers_, &Peer::flushed);
  }

 private:
  struct Peer {
    Pe to = 0;
    std::uint32_t changes = 0;     // as in Links
    std::uint64_t queued = 0;      // as QueueCounts::entered
    std::function<bool()> test{};  // its transport's, once that has all of those
    bool flushed = false;
  };

  bool is_flushed(Peer& peer) const {
    if (!links_.leads_to(peer.to, peer.changes)) return true;
    if (outbox_.queued_for(peer.to).left < peer.queued) return false;
    if (!peer.test) peer.test = outbox_.route(peer.to).flush_test(peer.to);
    return peer.test();
  }

  const Outbox& outbox_;
  const Links& links_;
  std::vector<Peer> peers_;
};

}  // namespace mpsystem
