#include "mpsystem/shm/transport.h"

#include <bit>

#include "mpsystem/shm/inlet.h"
#include "mpsystem/shm/outlet.h"

namespace mpsystem::shm {
namespace {

// A data ring stays marked active for this many empty polls. Meanwhile its writer touches nothing
// but the ring; afterwards, polling does not touch the ring at all.
constexpr unsigned active_polls = 512;

constexpr std::uint64_t signal_present = std::uint64_t{1} << 32;

class ShmTransport final : public Transport {
 public:
  ShmTransport(const Segment& segment, Context& context, const JobInfo& info)
      : segment_(segment),
        context_(context),
        host_(info),
        slots_(host_.pes.size()),
        mailbox_(segment.mailbox(host_.own_slot)),
        intake_{info.this_pe, context, pool_},
        outlets_(info.pe_count + 1) {
    for (const Lane lane : all_lanes) {
      inlets_[lane].resize(slots_);
      for (std::size_t slot = 0; slot < slots_; ++slot) {
        if (slot == host_.own_slot) continue;
        const Pe pe = host_.pes[slot];
        inlets_[lane][slot] = std::make_unique<Inlet>(segment, lane, slot, host_.own_slot, pe);
        outlets_[pe][lane] = std::make_unique<Outlet>(segment, lane, host_.own_slot, slot);
      }
    }
  }

  [[nodiscard]] bool reaches(Pe pe) const override { return outlets_[pe].data != nullptr; }

  bool try_send(Pe to, Lane lane, Opcode opcode, Bytes payload) override {
    Outlet& outlet = *outlets_[to][lane];
    if (!outlet.has_room(payload.size())) return false;
    outlet.send(opcode, payload, pool_);
    ++context_.frames_sent_to[to];
    if (outlet.pending()) pending_.push_back(&outlet);
    return true;
  }

  bool has_room(Pe to, Lane lane, std::size_t size) override {
    return outlets_[to][lane]->has_room(size);
  }

  void send_signal(const Signal& signal) override {
    const auto slot = static_cast<std::size_t>(std::ranges::lower_bound(host_.pes, signal.peer) -
                                               host_.pes.begin());
    Mailbox& peer = segment_.mailbox(slot);
    Mailbox& worker = signal.peer == main_pe ? mailbox_ : peer;
    worker.signals[static_cast<std::size_t>(signal.kind)] =
        signal_present | static_cast<std::uint32_t>(signal.error);
    peer.signalled = true;
    peer.bell.ring();
    ++context_.frames_sent_to[signal.peer];
    ++context_.control_frames_sent;
  }

  Arrival poll(Look look) override {
    if (!pending_.empty()) advance();
    // Data first: whatever was sent before the data that this finds is then visible below.
    const Inlet* const data = scan(Lane::data, look.direct_capacity);
    if (mailbox_.signalled.load()) collect_signals();
    if (const Inlet* const system = scan(Lane::system, 0)) return system->message();
    return data == nullptr ? Arrival{} : data->message();
  }

  bool take(Lane lane, std::byte* into) override {
    return inlets_[lane][turn_[lane]++]->take(intake_, into);
  }

  [[nodiscard]] bool flushed() const override { return pending_.empty(); }

  void stop_sending() override {
    for (Outlet* outlet : pending_) context_.count_discarded(outlet->abandon());
    pending_.clear();
  }

 private:
  void advance() {
    std::erase_if(pending_, [this](Outlet* outlet) {
      if (outlet->advance(pool_)) context_.pacing.progressed = true;
      return !outlet->pending();
    });
  }

  // Round-robin from the slot whose turn it is, which it leaves at the inlet that it returns.
  const Inlet* scan(Lane lane, std::size_t direct_capacity) {
    if (slots_ <= 64 && mailbox_.active[0][lane].load() == 0) return nullptr;
    const std::size_t first = turn_[lane];
    const Inlet* const found = scan(lane, first, slots_, direct_capacity);
    return found != nullptr ? found : scan(lane, 0, first, direct_capacity);
  }

  const Inlet* scan(Lane lane, std::size_t slot, std::size_t end, std::size_t direct_capacity) {
    while (slot < end) {
      const std::uint64_t ahead = mailbox_.active[slot / 64][lane].load() >> slot % 64;
      if (ahead == 0) {
        slot = (slot / 64 + 1) * 64;
        continue;
      }
      slot += static_cast<std::size_t>(std::countr_zero(ahead));
      if (slot >= end) break;
      Inlet& inlet = *inlets_[lane][slot];
      if ((inlet.stirring() || stays_active(lane, slot)) && inlet.ready(intake_, direct_capacity)) {
        turn_[lane] = slot;
        return &inlet;
      }
      ++slot;
    }
    return nullptr;
  }

  // Clears the bit of a ring that has been empty for long enough. Returns true if a message slipped
  // in, whose writer may have seen the bit still set.
  bool stays_active(Lane lane, std::size_t slot) {
    Inlet& inlet = *inlets_[lane][slot];
    if (lane == Lane::data && ++inlet.idle_polls < active_polls) return false;
    std::atomic<std::uint64_t>& word = mailbox_.active[slot / 64][lane];
    const std::uint64_t bit = std::uint64_t{1} << slot % 64;
    word.fetch_and(~bit);
    if (!inlet.stirring()) return false;
    word.fetch_or(bit);
    return true;
  }

  void collect_signals() {
    mailbox_.signalled = false;
    if (intake_.self != main_pe) {
      collect_signal(mailbox_, Signal::Kind::go, main_pe);
      collect_signal(mailbox_, Signal::Kind::end, main_pe);
      return;
    }
    for (std::size_t slot = 1; slot < slots_; ++slot) {
      collect_signal(segment_.mailbox(slot), Signal::Kind::ready, host_.pes[slot]);
      collect_signal(segment_.mailbox(slot), Signal::Kind::quitting, host_.pes[slot]);
    }
  }

  void collect_signal(Mailbox& worker, Signal::Kind kind, Pe sender) {
    std::atomic<std::uint64_t>& place = worker.signals[static_cast<std::size_t>(kind)];
    if (place.load() == 0) return;
    context_.signals.push_back({kind, sender, static_cast<std::int32_t>(place.exchange(0))});
    ++context_.frames_arrived;
  }

  Segment segment_;
  Context& context_;
  Neighbours host_;
  std::size_t slots_;
  Mailbox& mailbox_;
  BlockPool pool_;
  Intake intake_;
  PerLane<std::vector<std::unique_ptr<Inlet>>> inlets_;    // by slot
  std::vector<PerLane<std::unique_ptr<Outlet>>> outlets_;  // by PE number
  std::vector<Outlet*> pending_;
  PerLane<std::size_t> turn_;
};

}  // namespace

Neighbours::Neighbours(const JobInfo& info) {
  for (Pe pe = main_pe; pe <= info.pe_count; ++pe) {
    if (pe == info.this_pe) own_slot = pes.size();
    if (info.hosts[pe - 1] == info.hosts[info.this_pe - 1]) pes.push_back(pe);
  }
}

std::unique_ptr<Transport> make_transport(const Segment& segment, Context& context,
                                          const JobInfo& info) {
  return std::make_unique<ShmTransport>(segment, context, info);
}

}  // namespace mpsystem::shm
