#include "mpsystem/shm/transport.h"

#include "mpsystem/shm/inlets.h"
#include "mpsystem/shm/outlet.h"

namespace mpsystem::shm {
namespace {

constexpr std::uint64_t signal_present = std::uint64_t{1} << 32;

class ShmTransport final : public Transport {
 public:
  ShmTransport(const Segment& segment, Context& context, const JobInfo& info)
      : segment_(segment),
        context_(context),
        host_(info),
        mailbox_(segment.mailbox(host_.own_slot)),
        intake_{info.this_pe, context, pool_},
        inlets_{{segment, Lane::data, host_, intake_, *this},
                {segment, Lane::system, host_, intake_, *this}},
        outlets_(info.pe_count + 1) {
    for (std::size_t slot = 0; slot < host_.pes.size(); ++slot) {
      if (slot == host_.own_slot) continue;
      for (const Lane lane : all_lanes) {
        outlets_[host_.pes[slot]][lane] =
            std::make_unique<Outlet>(segment, lane, host_.own_slot, slot);
      }
    }
  }

  [[nodiscard]] bool reaches(Pe pe) const override { return outlets_[pe].data != nullptr; }

  bool try_send(Pe to, Lane lane, Opcode opcode, Bytes payload) override {
    Outlet& outlet = *outlets_[to][lane];
    if (!outlet.has_room(payload.size())) return false;
    outlet.send(opcode, payload, pool_);
    ++context_.frames_sent_to[to];
    if (outlet.pending()) note_pending(outlet);
    return true;
  }

  bool has_room(Pe to, Lane lane, std::size_t size) override {
    return outlets_[to][lane]->has_room(size);
  }

  void send_signal(const Signal& signal) override {
    Mailbox& peer = segment_.mailbox(host_.slot_of(signal.peer));
    Mailbox& worker = signal.peer == main_pe ? mailbox_ : peer;
    MPSYSTEM_ASSERT(worker.signals[static_cast<std::size_t>(signal.kind)] == 0);
    worker.signals[static_cast<std::size_t>(signal.kind)] =
        signal_present | static_cast<std::uint32_t>(signal.error);
    peer.news.fetch_or(Mailbox::signalled);
    peer.bell.ring();
    ++context_.frames_sent_to[signal.peer];
    ++context_.control_frames_sent;
  }

  const Offer* poll(Look look) override {
    const Offer* const data = inlets_.data.next(look.turn.data, look.direct_capacity);
    // Read after the data, so that it shows whatever was sent before that.
    const std::uint32_t news = mailbox_.news.load();
    if ((news & ~Mailbox::active_in(Lane::data)) == 0) return data;
    const Offer* const system = attend_to(news, look.turn.system);
    return system != nullptr ? system : data;
  }

  [[nodiscard]] const std::atomic<std::uint32_t>* news() const override { return &mailbox_.news; }

  bool take(Lane lane, Pe sender, std::byte* into) override {
    return inlets_[lane].take(sender, into);
  }

  [[nodiscard]] bool flushed() const override { return pending_.empty(); }

  void stop_sending() override {
    for (Outlet* outlet : pending_) context_.count_discarded(0, outlet->abandon());
    pending_.clear();
  }

 private:
  [[gnu::noinline]] const Offer* attend_to(std::uint32_t news, Pe turn) {
    if ((news & Mailbox::sends_pending) != 0) advance();
    if ((news & Mailbox::signalled) != 0) collect_signals();
    return inlets_.system.next(turn, 0);
  }

  [[gnu::noinline]] void note_pending(Outlet& outlet) {
    pending_.push_back(&outlet);
    mailbox_.news.fetch_or(Mailbox::sends_pending);
  }

  void advance() {
    std::erase_if(pending_, [this](Outlet* outlet) {
      if (outlet->advance(pool_)) context_.pacing.progressed = true;
      return !outlet->pending();
    });
    if (pending_.empty()) mailbox_.news.fetch_and(~Mailbox::sends_pending);
  }

  void collect_signals() {
    mailbox_.news.fetch_and(~Mailbox::signalled);
    if (intake_.self != main_pe) {
      collect_signal(mailbox_, Signal::Kind::go, main_pe);
      collect_signal(mailbox_, Signal::Kind::end, main_pe);
      return;
    }
    for (std::size_t slot = 1; slot < host_.pes.size(); ++slot) {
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
  Mailbox& mailbox_;
  BlockPool pool_;
  Intake intake_;
  PerLane<Inlets> inlets_;
  std::vector<PerLane<std::unique_ptr<Outlet>>> outlets_;  // by PE number
  std::vector<Outlet*> pending_;
};

}  // namespace

std::size_t Neighbours::slot_of(Pe pe) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(pes, pe) - pes.begin());
}

Neighbours::Neighbours(const JobInfo& info) : job_size(info.pe_count) {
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
