#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "mpsystem/base/byte_queue.h"
#include "mpsystem/base/fifo.h"
#include "mpsystem/transports/burst.h"
#include "mpsystem/transports/net/frame.h"
#include "mpsystem/transports/net/wire.h"

namespace mpsystem::net {

// A body travels in pieces of this size, so that quit can discard it without memory for the whole.
inline constexpr std::size_t piece_size = std::size_t{4} << 20;

// The payloads of a frame's oversized messages, on their way in or out.
struct Body {
  std::size_t size = 0;
  Chunk chunk{};          // none if it is being discarded
  Request request{};      // for the first piece that is not known to be complete
  Fifo<Request> later{};  // for the others
  std::size_t landed = 0;
  std::size_t taken = 0;  // up to the end of the last payload that was received
  bool damaged = false;   // a piece arrived with another size
  bool is_sliced = false;

  [[nodiscard]] std::size_t piece_at(std::size_t place) const {
    return std::min(size - place, piece_size);
  }

  // `post` makes the request for some of the chunk.
  template <typename Post>
  void post_pieces(Post post) {
    request = post({chunk.data(), piece_at(0)});
    for (std::size_t place = piece_size; place < size; place += piece_size) {
      later.push(post({chunk.data() + place, piece_at(place)}));
    }
  }

  bool is_sent() {
    while (request.finished() && !later.empty()) request = later.pop();
    return !request.active();
  }
};

// A peer may always have one body under way in each direction. More, which let transfers overlap,
// come out of a budget that all peers share.
constexpr bool within_body_budget(std::size_t peers_bodies, std::size_t all_bytes) {
  constexpr std::size_t most_for_a_peer = 32;
  constexpr std::size_t shared_bytes = std::size_t{4} << 20;
  return peers_bodies == 0 || (peers_bodies < most_for_a_peer && all_bytes <= shared_bytes);
}

// One lane between this PE and one peer, both ways.
struct Flow {
  Pe peer = 0;
  Lane lane = Lane::data;

  // Outgoing, kept by Sender: one buffer fills while the other is in flight.
  FrameWriter filling{};
  Body filling_body{};  // goes with `filling`
  FrameWriter flying{};
  Request flight{};
  Request last_flight{};  // of `filling`, when quit cannot wait for a credit
  Fifo<Body> bodies{};
  Burst burst{};
  std::uint32_t credits = credit_window;
  std::uint32_t frames_posted = 0;
  std::uint32_t bodies_sent = 0;
  std::uint64_t unsliced = 0;  // messages that went as bodies for want of the next
  bool slices_are_eager = false;
  bool overdrawn = false;  // last_flight has been used
  bool refused = false;    // the last look for room found none
  bool held = false;       // listed as holding back a burst
  bool busy = false;       // listed as having work to advance

  // Incoming, kept by Receiver.
  ByteQueue arrived{};            // records
  Fifo<Body> announced{};         // for those that are oversized
  std::size_t fetches = 0;        // how many of these, from the first on, have had a receive posted
  Body slices{};                  // of the message that is arriving so
  std::size_t sliced_unread = 0;  // the bytes of those that are whole
  std::uint32_t frames_seen = 0;
  std::uint8_t credits_owed = 0;

  // Flow control: a PE that is behind with its reading keeps the peer's credits.
  static constexpr std::size_t unread_limit = std::size_t{64} << 10;
  [[nodiscard]] std::uint8_t credits_due() const {
    return arrived.size() + sliced_unread < unread_limit ? std::min(credits_owed, credit_window)
                                                         : 0;
  }
};

// Makes each flow on first use, so that a peer that is never addressed costs no buffer.
class Flows {
 public:
  explicit Flows(Pe pe_count) : by_pe_(pe_count + 1) {}

  Flow& to(Pe peer, Lane lane) {
    Flow* const flow = by_pe_[peer][lane].get();
    return flow != nullptr ? *flow : make(peer, lane);
  }

  [[nodiscard]] const Flow* find(Pe peer, Lane lane) const { return by_pe_[peer][lane].get(); }

 private:
  [[gnu::cold]] Flow& make(Pe peer, Lane lane) {
    by_pe_[peer][lane] = std::make_unique<Flow>(Flow{.peer = peer, .lane = lane});
    return *by_pe_[peer][lane];
  }

  std::vector<PerLane<std::unique_ptr<Flow>>> by_pe_;
};

constexpr Tag tag_for(Lane lane) { return lane == Lane::system ? Tag::system : Tag::data; }

}  // namespace mpsystem::net
