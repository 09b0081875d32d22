#include "mpsystem/transports/shm/transport.h"

#include "mpsystem/base/causes.h"
#include "mpsystem/base/life.h"
#include "mpsystem/base/rota.h"
#include "mpsystem/transports/shm/body_writer.h"
#include "mpsystem/transports/shm/consumers.h"

namespace mpsystem::shm {
namespace {

constexpr std::uint64_t cue_present = std::uint64_t{1} << 32;

// Copying this much into the ring costs less than having the receiver give space back.
constexpr std::size_t longest_copied_loan = 512;

class ShmTransport final : public Severable {
 public:
  ShmTransport(const Segment& segment, Port& port, Pacing& pacing, const JobInfo& info,
               std::optional<std::size_t> direct_size)
      : port_(port),
        hosts_(info.hosts),
        host_(info),
        own_{segment, port, pacing, info.this_pe, host_.own_slot},
        control_block_(own_.control_block()),
        direct_size_(direct_size),
        pool_(segment.pool(host_.own_slot), host_.pes.size()),
        consumers_{{own_, Lane::data, host_, *this}, {own_, Lane::system, host_, *this}},
        peers_(info.pe_count + 1) {
    // Where PEs may be lost, claim_slot has done that.
    if (pacing.news == nullptr) control_block_.identity.take_from_this_process();
    if (info.incarnation > 0) pool_.is_pinned = [this] { return is_pool_pinned(); };
  }

  [[nodiscard]] bool reaches(Pe pe) const override {
    return pe != own_.pe && hosts_[pe - 1] == hosts_[own_.pe - 1];
  }

  bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, bool may_wait) override {
    Peer& peer = peer_at(to);
    Producer& producer = peer.producers[lane];
    if (payload.size() > producer.max_payload()) return send_body(to, opcode, payload, may_wait);
    if (!peer.has_room_for_record(lane, payload.size())) return false;
    producer.put(RecordKind::message, opcode, payload);
    port_.count_sent(to);
    return true;
  }

  bool has_room(Pe to, Lane lane, std::size_t size) override {
    Peer& peer = peer_at(to);
    if (size > peer.producers[lane].max_payload()) return bodies_to(to).has_room(size);
    return peer.has_room_for_record(lane, size);
  }

  Chunk lend(Pe to, std::size_t capacity) override {
    return capacity > longest_copied_loan ? bodies_to(to).lend(capacity) : Chunk();
  }

  bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size, bool committed) override {
    Peer& peer = peer_at(to);
    const bool fits_record = size <= peer.producers.data.max_payload();
    if (size <= longest_copied_loan ||
        (fits_record && !(peer.bodies && chunk.is_from(*peer.bodies)))) {
      return Transport::send_chunk(to, opcode, chunk, size, committed);
    }
    if (!bodies_to(to).send_chunk(opcode, chunk, size, committed)) {
      // has_room may have said yes for the ring.
      return fits_record && Transport::send_chunk(to, opcode, chunk, size, committed);
    }
    note_if_pending(to);
    return true;
  }

  void send_cue(const Cue& cue) override {
    ControlBlock& peer = own_.segment.control_block(host_.slot_of(cue.peer));
    ControlBlock& worker = Cue::goes_to_main(cue.kind) ? control_block_ : peer;
    MPSYSTEM_ASSERT(worker.cues[static_cast<std::size_t>(cue.kind)] == 0);
    worker.cues[static_cast<std::size_t>(cue.kind)] =
        cue_present | static_cast<std::uint32_t>(cue.error);
    peer.cued_by[own_.slot / 64].fetch_or(std::uint64_t{1} << own_.slot % 64);
    peer.news.fetch_or(ControlBlock::cued);
    peer.event_count.notify();
    port_.count_sent(cue.peer);
    port_.count_as_control();
  }

  const Offer* poll(PollRequest request) override {
    const Offer* const data = consumers_.data.next(request.turn.data, request.direct_capacity);
    // Read after the data, so that it shows whatever was sent before that.
    const std::uint32_t news = control_block_.news.load();
    if ((news & ~ControlBlock::active_in(Lane::data)) == 0) return data;
    const Offer* const system = attend_to(news, request.turn.system, request.thorough);
    return system != nullptr ? system : data;
  }

  [[nodiscard]] const std::atomic<std::uint32_t>* news() const override {
    return &control_block_.news;
  }

  bool take(Lane lane, Pe sender, std::byte* into) override {
    return consumers_[lane].from(sender).take(into);
  }
  Chunk take_in_place(Pe sender) override { return consumers_.data.from(sender).take_in_place(); }

  bool fetch(Pe owner, const Exposure& bytes, std::byte* into) override {
    if (direct_size_ && (direct_size_ == 0U || bytes.size < direct_size_)) return false;
    RemoteMemory memory(own_.segment.control_block(host_.slot_of(owner)).identity);
    return memory.reachable() && memory.fetch(bytes, into);
  }

  bool advance() override {
    if (!flushed()) write_pending(true);
    return !flushed();
  }
  void survey(Survey& into, bool /*may_poll*/) override {
    for (const Lane lane : all_lanes) consumers_[lane].survey(into);
    for (const Pe pe : pending_) into.unsent[pe] += peers_[pe]->bodies->pending_bytes();
  }
  [[nodiscard]] bool flushed() const override { return pending_.empty(); }
  std::function<bool()> flush_test(Pe to) override {
    if (!peers_[to]) return [] { return true; };
    const Peer& peer = *peers_[to];
    return [&peer, times = peer.times_pending] {
      return !peer.pending || peer.times_pending != times;
    };
  }
  [[nodiscard]] bool lends() const override { return true; }

  void stop_sending() override {
    for (const Pe pe : pending_) port_.count_discarded(0, peers_[pe]->bodies->abandon());
    pending_.clear();
  }

  void cut_off(const Life& life, const std::function<void(const Offer&)>& salvage) override {
    const std::size_t slot = host_.slot_of(life.pe);
    ControlBlock& dead = own_.segment.control_block(slot);
    consumers_.system.cut_off(slot, salvage);
    if (auto reader = consumers_.data.cut_off(slot, salvage); reader->retire()) {
      // There is no earlier one that pins it, or this life could not have used its pool.
      retired_readers_[slot] = std::move(reader);
    }
    if (own_.pe == main_pe) {
      collect_cues_from(slot);
      for (auto& cue : dead.cues) cue = 0;
    }
    retire_peer(life.pe);
    pool_.reclaim_from(slot);
    own_.segment.clear_pair(own_.slot, slot);
    for (std::uint32_t lost = dead.lives_lost; lost <= life.incarnation;) {
      dead.lives_lost.compare_exchange_weak(lost, life.incarnation + 1);
    }
  }

  void greet(const Life& life) override {
    const std::size_t slot = host_.slot_of(life.pe);
    for (const Lane lane : all_lanes) consumers_[lane].activate(slot);
    const auto retired = retired_readers_.find(slot);
    BodyControl& control = own_.segment.bodies(slot, own_.slot);
    control.pins_pool = retired != retired_readers_.end() && retired->second->pins_pool();
    control.greeted = life.incarnation;
    own_.segment.control_block(slot).event_count.notify_regardless();
  }

 private:
  struct Peer {
    PerLane<Producer> producers;
    bool pending = false;                  // listed as having the rest of a body to write
    std::unique_ptr<BodyWriter> bodies{};  // made on first use
    std::uint64_t times_pending = 0;

    bool has_room_for_record(Lane lane, std::size_t size) {
      return (!pending || lane == Lane::system) && producers[lane].has_room(size);
    }
  };

  Peer& peer_at(Pe pe) { return peers_[pe] ? *peers_[pe] : make_peer(pe); }

  [[gnu::noinline]] Peer& make_peer(Pe pe) {
    const std::size_t slot = host_.slot_of(pe);
    return *(peers_[pe] = with_memory(own_.pe, sizeof(Peer), [&] {
               return std::make_unique<Peer>(
                   Peer{{{own_, Lane::data, slot}, {own_, Lane::system, slot}}});
             }));
  }

  void retire_peer(Pe pe) {
    std::unique_ptr<Peer> peer = std::move(peers_[pe]);
    pending_.remove(pe);
    if (peer && peer->bodies) {
      if (peer->bodies->pending()) port_.count_discarded(0, peer->bodies->abandon());
      retired_peers_.push_back(std::move(peer));
    }
    std::erase_if(retired_peers_, [](const auto& each) { return !each->bodies->has_loans(); });
  }

  [[nodiscard]] bool is_pool_pinned() const {
    for (std::size_t slot = 0; slot < host_.pes.size(); ++slot) {
      if (slot != own_.slot && own_.segment.bodies(own_.slot, slot).pins_pool) return true;
    }
    return false;
  }

  BodyWriter& bodies_to(Pe to) {
    Peer& peer = peer_at(to);
    if (!peer.bodies) {
      peer.producers.data.move_into_ring();  // so that no move comes between the parts of a body
      peer.bodies = std::make_unique<BodyWriter>(own_, pool_, peer.producers.data,
                                                 host_.slot_of(to), to, direct_size_);
    }
    return *peer.bodies;
  }

  [[gnu::noinline]] bool send_body(Pe to, Opcode opcode, Bytes payload, bool may_wait) {
    BodyWriter& bodies = bodies_to(to);
    if (!bodies.has_room(payload.size())) return false;
    bodies.send(opcode, payload, may_wait);
    note_if_pending(to);
    return true;
  }

  [[gnu::noinline]] const Offer* attend_to(std::uint32_t news, Pe turn, bool thorough) {
    if ((news & ControlBlock::sends_pending) != 0) write_pending(thorough);
    if ((news & ControlBlock::cued) != 0) collect_cues();
    return consumers_.system.next(turn, 0);
  }

  void note_if_pending(Pe to) {
    Peer& peer = *peers_[to];
    if (!peer.bodies->pending()) return;
    peer.pending = true;
    ++peer.times_pending;
    pending_.add(to);
    port_.note_unsent();
    control_block_.news.fetch_or(ControlBlock::sends_pending);
    // The writing may have stopped with room to spare. No peer then wakes a thread that could go
    // on.
    if (own_.pacing.turn != nullptr) control_block_.event_count.notify();
  }

  void write_pending(bool all) {
    pending_.visit(all, [this](Pe pe) {
      Peer& peer = *peers_[pe];
      if (peer.bodies->advance()) port_.note_progress();
      return peer.pending = peer.bodies->pending();
    });
    if (pending_.empty()) control_block_.news.fetch_and(~ControlBlock::sends_pending);
  }

  void collect_cues() {
    control_block_.news.fetch_and(~ControlBlock::cued);
    for (std::size_t word = 0; word * 64 < host_.pes.size(); ++word) {
      std::atomic<std::uint64_t>& cued_by = control_block_.cued_by[word];
      for (std::uint64_t bits = cued_by.load() != 0 ? cued_by.exchange(0) : 0; bits != 0;
           bits &= bits - 1) {
        collect_cues_from(word * 64 + static_cast<std::size_t>(std::countr_zero(bits)));
      }
    }
  }

  // It reads them latest first, so that it cannot find one and miss an earlier one.
  void collect_cues_from(std::size_t slot) {
    const bool is_main = own_.pe == main_pe;
    ControlBlock& worker = is_main ? own_.segment.control_block(slot) : control_block_;
    std::array<std::uint64_t, Cue::kind_count> found{};
    for (std::size_t index = found.size(); index-- > 0;) {
      if (Cue::goes_to_main(static_cast<Cue::Kind>(index)) == is_main) {
        found[index] = worker.cues[index].exchange(0);
      }
    }
    for (std::size_t index = 0; index < found.size(); ++index) {
      if (found[index] == 0) continue;
      port_.deliver({static_cast<Cue::Kind>(index), host_.pes[slot],
                     static_cast<std::int32_t>(found[index])});
      port_.count_arrived(host_.pes[slot]);
    }
  }

  Port& port_;
  std::vector<std::uint32_t> hosts_;  // as in JobInfo
  Neighbours host_;
  OwnEnd own_;
  ControlBlock& control_block_;
  std::optional<std::size_t> direct_size_;
  Pool pool_;
  PerLane<Consumers> consumers_;
  std::vector<std::unique_ptr<Peer>> peers_;  // by PE number, from the first use on
  Rota<Pe> pending_;
  // Of lives that have ended, for the sake of chunks that are still out.
  std::vector<std::unique_ptr<Peer>> retired_peers_;
  std::map<std::size_t, std::unique_ptr<Consumer>> retired_readers_;  // by slot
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

std::unique_ptr<Transport> make_transport(const Segment& segment, Port& port, Pacing& pacing,
                                          const JobInfo& info,
                                          std::optional<std::size_t> direct_size) {
  return std::make_unique<ShmTransport>(segment, port, pacing, info, direct_size);
}

}  // namespace mpsystem::shm
