#include "mpsystem/core/inbox.h"

namespace mpsystem {

Transport& Inbox::source(std::size_t index) {
  return index < transports_.size() ? *transports_[index] : own_;
}

std::size_t Inbox::first_in_line(Lane lane) {
  std::size_t index = 0;
  while (index < transports_.size() && &source(index) != turn_[lane].source) ++index;
  return turn_[lane].over ? index + 1 : index;
}

Offer Inbox::choose(Look look) {
  const std::size_t sources = transports_.size() + 1;
  Offer best;
  std::size_t best_place = 0;
  for (std::size_t index = 0; index < sources; ++index) {
    const Arrival arrival = source(index).poll(look);
    if (!arrival) continue;
    const std::size_t first = first_in_line(arrival.lane);
    std::size_t place = index >= first ? index - first : index + sources - first;
    if (arrival.lane == Lane::data) place += sources;
    if (!best || place < best_place) {
      best = {arrival, &source(index)};
      best_place = place;
    }
  }
  return best;
}

}  // namespace mpsystem
