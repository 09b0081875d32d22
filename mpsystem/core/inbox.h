#pragma once

#include <vector>

#include "mpsystem/core/loopback.h"

namespace mpsystem {

// An offered message and where it is.
struct Offer : Arrival {
  Transport* source = nullptr;
};

// Decides which message is next: system before data, then what was set aside, then each transport
// in turn.
class Inbox {
 public:
  Inbox(Pe self, const std::vector<std::unique_ptr<Transport>>& transports)
      : own_(self), aside_(self), transports_(transports) {}

  // Carries this PE's messages to itself.
  Transport& own() { return own_; }

  // Polls every transport.
  Offer next(std::size_t direct_capacity) {
    const Offer fresh = next_fresh(direct_capacity);
    if (aside_.empty()) return fresh;
    const Arrival old = aside_.poll({});
    return fresh.lane == Lane::system && old.lane == Lane::data ? fresh : Offer{old, &aside_};
  }

  // As next, passing over what was set aside.
  Offer next_fresh(std::size_t direct_capacity) {
    const Look look{direct_capacity, hurried_};
    Offer best;
    if (transports_.size() == 1 && own_.empty()) {
      best = {transports_.front()->poll(look), transports_.front().get()};
    } else {
      best = choose(look);
    }
    hurried_ = static_cast<bool>(best);
    if (hurried_) turn_[best.lane] = {best.source, false};
    return best;
  }

  // As Transport::take.
  bool take(const Offer& offer, std::byte* into) {
    if (offer.source != &aside_) turn_[offer.lane].over = true;
    return offer.source->take(offer.lane, into);
  }

  // Where messages wait, in order, once they are out of their transport.
  MessageQueue& aside(Lane lane) { return aside_.queue(lane); }

 private:
  // A source keeps its turn from its offer until that is taken.
  struct Turn {
    Transport* source = nullptr;
    bool over = false;
  };

  Offer choose(Look look);
  Transport& source(std::size_t index);
  std::size_t first_in_line(Lane lane);

  Loopback own_;
  Loopback aside_;
  const std::vector<std::unique_ptr<Transport>>& transports_;
  PerLane<Turn> turn_;
  bool hurried_ = false;
};

}  // namespace mpsystem
