#include "mpsystem/transports/shm/consumers.h"

#include "mpsystem/base/causes.h"

namespace mpsystem::shm {
namespace {

// A data ring stays marked active for this many empty polls. Meanwhile its writer touches nothing
// but the ring; afterwards, polling does not touch the ring at all.
constexpr unsigned active_data_polls = 512;

}  // namespace

Consumers::Consumers(const OwnEnd& own, Lane lane, const Neighbours& host, Transport& transport)
    : own_(own),
      host_(host),
      transport_(transport),
      control_block_(own.control_block()),
      lane_(lane),
      active_polls_(lane == Lane::data ? active_data_polls : 1),
      words_((host.pes.size() + 63) / 64),
      consumers_(host.pes.size()),
      slot_from_(host.job_size + 2) {
  std::uint16_t slot = 0;
  for (Pe pe = 0; pe <= host.pes.back(); ++pe) {
    if (pe > host.pes[slot]) ++slot;
    slot_from_[pe] = slot;
  }
}

Consumer& Consumers::make_consumer(std::size_t slot) {
  const Offer offer{{host_.pes[slot], 0, 0}, lane_, &transport_};
  return *(consumers_[slot] = with_memory(own_.pe, sizeof(Consumer), [&] {
             return std::make_unique<Consumer>(own_, slot, offer);
           }));
}

void Consumers::survey(Survey& into) {
  for (std::size_t slot = 0; slot < consumers_.size(); ++slot) {
    if (!consumers_[slot] && (active_in(slot / 64).load() >> slot % 64 & 1U) != 0)
      make_consumer(slot);
    if (consumers_[slot]) consumers_[slot]->survey(into);
  }
}

std::unique_ptr<Consumer> Consumers::cut_off(std::size_t slot,
                                             const std::function<void(const Offer&)>& salvage) {
  Consumer& consumer = consumers_[slot] ? *consumers_[slot] : make_consumer(slot);
  ignoring_shortage([&] {
    for (bool& progressed = own_.pacing.progressed; consumer.stirring();) {
      progressed = false;
      if (consumer.ready(0)) {
        salvage(consumer.message());
      } else if (!progressed) {
        break;  // the rest will never come
      }
    }
  });
  return std::move(consumers_[slot]);
}

void Consumers::activate(std::size_t slot) {
  active_in(slot / 64).fetch_or(std::uint64_t{1} << slot % 64);
  control_block_.news.fetch_or(ControlBlock::active_in(lane_));
}

// The first word is read twice: from the turn on, and in the end up to it.
const Offer* Consumers::next_of_many(std::size_t first, std::size_t direct_capacity) {
  const std::uint64_t from_turn = ~std::uint64_t{0} << first % 64;
  for (std::size_t step = 0; step <= words_; ++step) {
    const std::size_t word = (first / 64 + step) % words_;
    std::uint64_t active = active_in(word).load();
    if (step == 0) active &= from_turn;
    if (step == words_) active &= ~from_turn;
    if (const Offer* const offer = next_among(active, word, 0, direct_capacity)) return offer;
  }
  return nullptr;
}

// Each bit is cleared first and then checked, since a writer that saw it set did not set it again.
// Returns false if a message has slipped in.
bool Consumers::deactivate(std::size_t slot) {
  const std::uint64_t mask = std::uint64_t{1} << slot % 64;
  active_in(slot / 64).fetch_and(~mask);
  if (consumers_[slot]->stirring()) {
    active_in(slot / 64).fetch_or(mask);
    return false;
  }
  control_block_.news.fetch_and(~ControlBlock::active_in(lane_));
  for (std::size_t word = 0; word < words_; ++word) {
    if (active_in(word).load() != 0) control_block_.news.fetch_or(ControlBlock::active_in(lane_));
  }
  return true;
}

}  // namespace mpsystem::shm
