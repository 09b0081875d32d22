#include "mpsystem/core/inbox.h"

namespace mpsystem {
namespace {

constinit const std::atomic<std::uint32_t> never_news = 0;
constinit const std::atomic<std::uint32_t> always_news = 1;

}  // namespace

Inbox::Inbox(Pe self, const std::vector<std::unique_ptr<Transport>>& transports)
    : own_(self), aside_(self), news_(transports.empty() ? &never_news : &always_news) {
  for (const auto& transport : transports) sources_.push_back(transport.get());
  sources_.push_back(&own_);
  if (transports.size() != 1) return;
  sole_ = sources_.front();
  if (sole_->news() != nullptr) news_ = sole_->news();
}

const Offer* Inbox::prefer_aside(const Offer* fresh) {
  const Offer* const old = aside_.poll({});
  return fresh != nullptr && fresh->lane == Lane::system && old->lane == Lane::data ? fresh : old;
}

std::size_t Inbox::place_in_line(std::size_t source, Lane lane) const {
  const std::size_t count = sources_.size();
  std::size_t first = 0;
  while (first + 1 < count && sources_[first] != turn_[lane].source) ++first;
  if (turn_[lane].over) ++first;
  const std::size_t place = source >= first ? source - first : source + count - first;
  return lane == Lane::system ? place : count + place;
}

const Offer* Inbox::choose(Look look) {
  const Offer* best = nullptr;
  std::size_t best_source = 0;
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    const Offer* const offer = sources_[source]->poll(look);
    if (offer == nullptr) continue;
    if (best == nullptr ||
        place_in_line(source, offer->lane) < place_in_line(best_source, best->lane)) {
      best = offer;
      best_source = source;
    }
  }
  return best;
}

}  // namespace mpsystem
