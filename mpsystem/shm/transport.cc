#include "mpsystem/shm/transport.h"

#include "mpsystem/shm/body_writer.h"
#include "mpsystem/shm/consumers.h"

namespace mpsystem::shm {
namespace {

constexpr std::uint64_t signal_present = std::uint64_t{1} << 32;

// Copying this much into the ring costs less than having the receiver give space back.
constexpr std::size_t longest_copied_loan = 512;

class ShmTransport final : public Transport {
 public:
  ShmTransport(const Segment& segment, Context& context, const JobInfo& info,
               std::size_t direct_size)
      : context_(context),
        host_(info),
        local_{segment, context, info.this_pe, host_.own_slot},
        control_block_(local_.control_block()),
        direct_size_(direct_size),
        pool_(segment.pool(host_.own_slot), host_.pes.size()),
        consumers_{{local_, Lane::data, host_, *this}, {local_, Lane::system, host_, *this}},
        peers_(info.pe_count + 1) {
    control_block_.identity.take_from_this_process();
    for (std::size_t slot = 0; slot < host_.pes.size(); ++slot) {
      if (slot == host_.own_slot) continue;
      peers_[host_.pes[slot]] =
          std::make_unique<Peer>(Peer{{{local_, Lane::data, slot}, {local_, Lane::system, slot}}});
    }
  }

  [[nodiscard]] bool reaches(Pe pe) const override { return peers_[pe] != nullptr; }

  bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, WhenFull when_full) override {
    Peer& peer = *peers_[to];
    Producer& producer = peer.producers[lane];
    if (payload.size() > producer.max_payload()) return send_body(to, opcode, payload, when_full);
    if (!peer.has_room_for_record(lane, payload.size())) return false;
    producer.put(RecordKind::message, opcode, payload);
    ++context_.frames_sent_to[to];
    return true;
  }

  bool has_room(Pe to, Lane lane, std::size_t size) override {
    Peer& peer = *peers_[to];
    if (size > peer.producers[lane].max_payload()) return bodies_to(to).has_room(size);
    return peer.has_room_for_record(lane, size);
  }

  Chunk lend(Pe to, std::size_t capacity) override {
    return capacity > longest_copied_loan ? bodies_to(to).lend(capacity) : Chunk();
  }

  bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size,
                  WhenFull when_full) override {
    Peer& peer = *peers_[to];
    const bool fits_record = size <= peer.producers.data.max_payload();
    if (size <= longest_copied_loan || (fits_record && chunk.is_from(context_.heap))) {
      return Transport::send_chunk(to, opcode, chunk, size, when_full);
    }
    if (!bodies_to(to).send_chunk(opcode, chunk, size, when_full)) {
      // has_room may have said yes for the ring.
      return fits_record && Transport::send_chunk(to, opcode, chunk, size, when_full);
    }
    note_if_pending(peer);
    return true;
  }

  void send_signal(const Signal& signal) override {
    ControlBlock& peer = local_.segment.control_block(host_.slot_of(signal.peer));
    ControlBlock& worker = Signal::goes_to_main(signal.kind) ? control_block_ : peer;
    MPSYSTEM_ASSERT(worker.signals[static_cast<std::size_t>(signal.kind)] == 0);
    worker.signals[static_cast<std::size_t>(signal.kind)] =
        signal_present | static_cast<std::uint32_t>(signal.error);
    peer.news.fetch_or(ControlBlock::signalled);
    peer.event_count.notify();
    ++context_.frames_sent_to[signal.peer];
    ++context_.control_frames_sent;
  }

  const Offer* poll(Look look) override {
    const Offer* const data = consumers_.data.next(look.turn.data, look.direct_capacity);
    // Read after the data, so that it shows whatever was sent before that.
    const std::uint32_t news = control_block_.news.load();
    if ((news & ~ControlBlock::active_in(Lane::data)) == 0) return data;
    const Offer* const system = attend_to(news, look.turn.system);
    return system != nullptr ? system : data;
  }

  [[nodiscard]] const std::atomic<std::uint32_t>* news() const override {
    return &control_block_.news;
  }

  bool take(Lane lane, Pe sender, std::byte* into) override {
    return consumers_[lane].from(sender).take(into);
  }
  Chunk take_in_place(Pe sender) override { return consumers_.data.from(sender).take_in_place(); }

  bool advance_unattended() override {
    if (!flushed()) advance();
    return !flushed();
  }
  void survey(Backlog& into, bool /*may_poll*/) override {
    for (const Pe pe : host_.pes) {
      if (!reaches(pe)) continue;
      for (const Lane lane : all_lanes) consumers_[lane].from(pe).survey(into);
      if (peers_[pe]->pending) into.unsent[pe] += peers_[pe]->bodies->pending_bytes();
    }
  }
  [[nodiscard]] bool flushed() const override { return pending_.empty(); }
  [[nodiscard]] bool lends() const override { return true; }

  void stop_sending() override {
    for (const Peer* peer : pending_) context_.count_discarded(0, peer->bodies->abandon());
    pending_.clear();
  }

 private:
  struct Peer {
    PerLane<Producer> producers;
    bool pending = false;                  // listed as having the rest of a body to write
    std::unique_ptr<BodyWriter> bodies{};  // made on first use

    bool has_room_for_record(Lane lane, std::size_t size) {
      return (!pending || lane == Lane::system) && producers[lane].has_room(size);
    }
  };

  BodyWriter& bodies_to(Pe to) {
    Peer& peer = *peers_[to];
    if (!peer.bodies) {
      peer.bodies = std::make_unique<BodyWriter>(local_, pool_, peer.producers.data,
                                                 host_.slot_of(to), to, direct_size_);
    }
    return *peer.bodies;
  }

  [[gnu::noinline]] bool send_body(Pe to, Opcode opcode, Bytes payload, WhenFull when_full) {
    BodyWriter& bodies = bodies_to(to);
    if (!bodies.has_room(payload.size())) return false;
    bodies.send(opcode, payload, when_full != WhenFull::refuse && when_full != WhenFull::queue);
    note_if_pending(*peers_[to]);
    return true;
  }

  [[gnu::noinline]] const Offer* attend_to(std::uint32_t news, Pe turn) {
    if ((news & ControlBlock::sends_pending) != 0) advance();
    if ((news & ControlBlock::signalled) != 0) collect_signals();
    return consumers_.system.next(turn, 0);
  }

  void note_if_pending(Peer& peer) {
    if (!peer.bodies->pending()) return;
    peer.pending = true;
    pending_.push_back(&peer);
    context_.handover.note_work();
    control_block_.news.fetch_or(ControlBlock::sends_pending);
  }

  void advance() {
    std::erase_if(pending_, [this](Peer* peer) {
      if (peer->bodies->advance()) context_.pacing.progressed = true;
      peer->pending = peer->bodies->pending();
      return !peer->pending;
    });
    if (pending_.empty()) control_block_.news.fetch_and(~ControlBlock::sends_pending);
  }

  void collect_signals() {
    control_block_.news.fetch_and(~ControlBlock::signalled);
    const bool is_main = local_.pe == main_pe;
    // In the order in which one peer may send them.
    for (std::size_t index = 0; index < Signal::kind_count; ++index) {
      const auto kind = static_cast<Signal::Kind>(index);
      if (Signal::goes_to_main(kind) != is_main) continue;
      if (!is_main) collect_signal(control_block_, kind, main_pe);
      for (std::size_t slot = 1; is_main && slot < host_.pes.size(); ++slot) {
        collect_signal(local_.segment.control_block(slot), kind, host_.pes[slot]);
      }
    }
  }

  void collect_signal(ControlBlock& worker, Signal::Kind kind, Pe sender) {
    std::atomic<std::uint64_t>& place = worker.signals[static_cast<std::size_t>(kind)];
    if (place.load() == 0) return;
    context_.signals.push_back({kind, sender, static_cast<std::int32_t>(place.exchange(0))});
    ++context_.frames_arrived;
  }

  Context& context_;
  Neighbours host_;
  Local local_;
  ControlBlock& control_block_;
  std::size_t direct_size_;
  Pool pool_;
  PerLane<Consumers> consumers_;
  std::vector<std::unique_ptr<Peer>> peers_;  // by PE number
  std::vector<Peer*> pending_;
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
                                          const JobInfo& info,
                                          std::optional<std::size_t> direct_size) {
  return std::make_unique<ShmTransport>(segment, context, info,
                                        direct_size.value_or(default_direct_size()));
}

Membership sole_host_membership(const std::string& backend, Pe self, const Segment& segment,
                                std::size_t cores, std::optional<std::size_t> direct_size,
                                Context& context) {
  Membership membership;
  JobInfo& info = membership.info;
  info.this_pe = self;
  info.pe_count = static_cast<Pe>(segment.slots());
  info.hosts.assign(segment.slots(), 0);
  info.backend = backend;
  info.shared_memory = true;
  context.pacing = Pacing::on(
      segment.control_block(self - 1).event_count,
      {segment.slots(), cores, std::bind_front(&Segment::at_most_awake, segment)}, false);
  membership.transports.push_back(make_transport(segment, context, info, direct_size));
  return membership;
}

}  // namespace mpsystem::shm
