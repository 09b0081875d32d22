#pragma once

#include <exception>

#include "mpsystem/base/pe_set.h"
#include "mpsystem/transports/tcp/links.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::tcp {

// Reads the sockets into their links, and says whose message comes next.
class Receiver {
 public:
  Receiver(Links& links, const os::Epoll& epoll, Port& port, const Pacing& pacing)
      : links_(links), epoll_(epoll), port_(port), pacing_(pacing) {
    // Listing a link must not fail for want of memory.
    readable_.reserve(links.most());
  }

  // Takes epoll's events, and reads all that has come. It stops short in a message of up to
  // `direct_capacity`, for the rest to land in the caller's buffer.
  void read_all(std::size_t direct_capacity = 0);
  // The same for a caller that is blocked and will ask again at once. If one peer has sent all the
  // latest messages, it mostly reads that socket alone.
  void listen(std::size_t direct_capacity);
  // Undoes what listen may have done. From here on, the epoll tells of all that comes.
  void stop_listening();

  [[nodiscard]] bool has_messages() const {
    return !waiting_.data.empty() || !waiting_.system.empty();
  }
  // Epoll will not tell of this again.
  [[nodiscard]] bool has_more_to_read() const { return !readable_.empty(); }
  [[nodiscard]] Duration asked_at() const { return asked_at_; }

  // Describes the next message, if there is one. If one has found no memory and there is no other,
  // it throws Shortage.
  bool describe_next(Offer& offer, PerLane<Pe> turn) {
    offer.lane = waiting_.system.empty() ? Lane::data : Lane::system;
    Link* const landing = std::exchange(divertible_, nullptr);
    if (waiting_[offer.lane].empty()) return describe_landing(offer, landing);
    const Pe sender = waiting_[offer.lane].first_from(turn[offer.lane]);
    offer.envelope = links_.find({sender, offer.lane})->in.front();
    return true;
  }
  // As Transport's.
  bool take(Link& link, std::byte* into);
  Chunk take_in_place(Link& link);

  // For a link whose peer is being cut off: reads all that has come, and then lets go of it.
  void read_rest(Link& link);
  void forget(const Link& link);

  // Something has moved. Epoll tells only one thread, so that one tells the others, and the event
  // loop's descriptor.
  void note_news() {
    port_.note_progress();
    if (pacing_.turn != nullptr || pacing_.event_count->watched()) pacing_.event_count->notify();
  }

 private:
  void take_events();
  bool collect_links();
  void list(Link& link);
  void note_arrivals(Link& link);
  bool read(Link& link, std::size_t direct_capacity);
  bool describe_landing(Offer& offer, const Link* landing) const;
  bool take_directly(Link& link, std::byte* into);

  Links& links_;
  const os::Epoll& epoll_;
  Port& port_;
  const Pacing& pacing_;

  std::vector<Link*> readable_;
  PerLane<PeSet> waiting_;      // the peers whose messages have been read
  Link* divertible_ = nullptr;  // where the reading has just stopped short
  std::exception_ptr shortage_;
  Duration asked_at_{};
  Duration events_taken_at_{};

  Link* last_sender_ = nullptr;
  std::uint64_t streak_ = 0;         // reads in a row from it
  std::uint64_t right_guesses_ = 0;  // since stop_listening

  std::array<epoll_event, 64> events_{};
  Block scratch_{Inflow::scratch_size};
};

}  // namespace mpsystem::tcp
