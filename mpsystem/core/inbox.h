#pragma once

#include <memory>
#include <vector>

#include "mpsystem/core/loopback.h"

namespace mpsystem {

// Decides which message is next: system before data, then what was set aside, then each transport
// in turn.
class Inbox {
 public:
  Inbox(Pe self, const std::vector<std::unique_ptr<Transport>>& transports);

  // Carries this PE's messages to itself.
  Transport& own() { return own_; }

  // If this says yes, next would find nothing and do nothing.
  [[nodiscard]] bool quiet() const { return news_->load() == 0 && own_.empty() && aside_.empty(); }

  // Polls every transport. A blocked receiver gives the size of its buffer.
  const Offer* next(std::size_t direct_capacity) {
    const Offer* const fresh = next_fresh(direct_capacity);
    return aside_.empty() ? fresh : prefer_aside(fresh);
  }

  // As next, passing over what was set aside.
  const Offer* next_fresh(std::size_t direct_capacity) {
    const Offer* const best = sole_ != nullptr && own_.empty()
                                  ? sole_->poll({direct_capacity, hurried_, direct_capacity > 0})
                                  : choose({direct_capacity, hurried_, false});
    hurried_ = best != nullptr;
    if (best != nullptr) turn_[best->lane] = {best->source, false};
    return best;
  }

  // As Transport::take.
  bool take(const Offer& offer, std::byte* into) {
    if (offer.source != &aside_) turn_[offer.lane].over = true;
    return offer.source->take(offer.lane, into);
  }

  // Where messages wait, in order, once they are out of their transport.
  MessageQueue& aside(Lane lane) { return aside_.queue(lane); }
  const Offer& first_aside(Lane lane) { return aside_.first(lane); }

 private:
  // A source keeps its turn from its offer until that is taken.
  struct Turn {
    Transport* source = nullptr;
    bool over = false;
  };

  const Offer* prefer_aside(const Offer* fresh);
  const Offer* choose(Look look);
  [[nodiscard]] std::size_t place_in_line(std::size_t source, Lane lane) const;

  Loopback own_;
  Loopback aside_;
  std::vector<Transport*> sources_;  // the transports, then own_
  Transport* sole_ = nullptr;        // the transport, if there is just one
  const std::atomic<std::uint32_t>* news_;
  PerLane<Turn> turn_;
  bool hurried_ = false;
};

}  // namespace mpsystem
