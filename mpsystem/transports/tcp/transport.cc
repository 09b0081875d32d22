#include "mpsystem/transports/tcp/transport.h"

#include "mpsystem/base/causes.h"
#include "mpsystem/base/rota.h"
#include "mpsystem/transports/cadence.h"
#include "mpsystem/transports/tcp/receiver.h"

namespace mpsystem::tcp {
namespace {

class TcpTransport final : public Severable {
 public:
  TcpTransport(os::FileDescriptor listener, Directory directory, const Overseer& overseer,
               const os::Epoll& epoll, Port& port, const Pacing& pacing)
      : port_(port),
        pacing_(pacing),
        self_(directory.self),
        links_(std::move(listener), std::move(directory), overseer, epoll, port),
        receiver_(links_, epoll, port, pacing) {
    busy_.reserve(links_.most());
    held_.reserve(links_.most());
  }

  bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, bool may_wait) override {
    if (!has_room(to, lane, payload.size())) return false;
    Link& link = link_for(to, lane, payload.size());
    if (lane == Lane::data && !is_large(payload.size())) {
      send_small(link, opcode, payload);
      return true;
    }
    with_memory(self_, payload.size(), [&] {
      if (lane == Lane::system) {
        link.out.add_urgent(Header::of_message(opcode, payload.size()), payload);
        ++link.system_messages;
      } else {
        link.out.send_large(opcode, payload, may_wait && pacing_.turn == nullptr);
      }
    });
    note_accepted(link, payload.size());
    push(link);
    return true;
  }

  bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size, bool committed) override {
    if (!is_large(size)) return Transport::send_chunk(to, opcode, chunk, size, committed);
    if (!has_room(to, Lane::data, size)) return false;
    Link& link = link_for(to, Lane::data, size);
    with_memory(self_, size, [&] { link.out.add_large(opcode, chunk, size); });
    note_accepted(link, size);
    push(link);
    return true;
  }

  bool has_room(Pe to, Lane lane, std::size_t /*size*/) override {
    const Link* const link = links_.find({to, lane});
    return link == nullptr || link->spent < links_.windows()[lane];
  }

  void send_cue(const Cue& cue) override {
    send_control(links_.to({cue.peer, Lane::system}),
                 {FrameKind::cue, static_cast<std::uint16_t>(cue.kind),
                  static_cast<std::uint32_t>(cue.error)});
  }

  bool advance() override {
    receiver_.stop_listening();
    receiver_.read_all();  // for room, credits and new links
    push_busy(true);
    return !flushed();
  }
  [[nodiscard]] bool flushed() const override { return busy_.empty(); }
  std::function<bool()> flush_test(Pe to) override {
    PerLane<std::function<bool()>> tests;
    for (const Lane lane : all_lanes) {
      const Link* const link = links_.find({to, lane});
      tests[lane] = link != nullptr ? link->out.flush_test() : [] { return true; };
    }
    return [tests] { return tests.data() && tests.system(); };
  }

  const Offer* poll(PollRequest request) override {
    ++epoch_;
    const Duration now = rough_now();
    const bool is_at_work = receiver_.has_messages() || receiver_.has_more_to_read() || !flushed();
    if (std::exchange(has_sent_, false) || is_at_work) cadence_.note_activity(now);
    if (is_at_work || cadence_.is_due(now, request)) {
      ask(request, now, is_at_work);
      if (!flushed()) push_busy(request.thorough);
    }
    if (!receiver_.describe_next(offer_, request.turn)) return nullptr;
    cadence_.note_activity(now);
    return &offer_;
  }

  bool take(Lane lane, Pe sender, std::byte* into) override {
    Link& link = *links_.find({sender, lane});
    const bool whole = receiver_.take(link, into);
    return_credit(link);
    return whole;
  }

  Chunk take_in_place(Pe sender) override {
    Link& link = *links_.find({sender, Lane::data});
    Chunk payload = receiver_.take_in_place(link);
    return_credit(link);
    return payload;
  }

  void stop_sending() override {
    stopped_ = true;
    links_.expect_closing();
    for (Link* const link : busy_) link->out.cut();
  }

  void survey(Survey& into, bool may_poll) override {
    if (may_poll) receiver_.read_all();
    links_.survey(into);
  }

  void cut_off(const Life& life, const std::function<void(const Offer&)>& salvage) override {
    receiver_.stop_listening();
    receiver_.read_all();  // for links that have just been made
    std::vector<Link*> links;
    for (const Lane lane : {Lane::system, Lane::data}) {
      if (Link* const link = links_.find({life.pe, lane})) links.push_back(link);
    }
    for (Link* const link : links) receiver_.read_rest(*link);
    for (Link* const link : links) {
      while (link->in.has_message()) salvage({link->in.front(), link->line.lane, this});
    }
    for (Link* const link : links) {
      link->out.cut();
      receiver_.forget(*link);
      busy_.remove(link);
      std::erase(held_, link);
    }
    links_.note_change(life);
  }

  void greet(const Life& life) override { links_.note_change(life); }

 private:
  void ask(const PollRequest& request, Duration now, bool is_at_work) {
    const bool is_fresh = abs(now - receiver_.asked_at()) < Cadence::freshness;
    if (request.may_spin && !request.thorough && is_fresh && !is_at_work) {
      return receiver_.listen(request.direct_capacity);
    }
    receiver_.stop_listening();
    if (is_fresh && !request.thorough && receiver_.has_messages()) return;
    receiver_.read_all(receiver_.has_messages() ? 0 : request.direct_capacity);
  }

  // The links are independent, but data must not pass a system message that was sent before it.
  Link& link_for(Pe to, Lane lane, std::size_t size) {
    return *with_memory(self_, size, [&] {
      Link& link = links_.to({to, lane});
      const Link* const system = links_.find({to, Lane::system});
      if (system != nullptr && system->system_messages != link.system_messages) {
        send_control(link, {.kind = FrameKind::fence, .value = system->system_messages});
        link.system_messages = system->system_messages;
      }
      return &link;
    });
  }

  void send_small(Link& link, Opcode opcode, Bytes payload) {
    const bool may_be_held = link.burst.may_be_long(epoch_);
    const bool follows_full_run = with_memory(self_, payload.size(), [&] {
      if (may_be_held) return link.out.add_small(opcode, payload);
      link.out.send_small(opcode, payload);
      return false;
    });
    note_accepted(link, payload.size());
    if (!may_be_held || follows_full_run) push(link);
    // Time spent in the kernel is no pause.
    if (follows_full_run) link.burst.keep_alive(rough_now(), epoch_);
    link.burst.add(rough_now(), epoch_) ? hold(link) : push(link);
  }

  void note_accepted(Link& link, std::size_t size) {
    MPSYSTEM_AUDIT(!stopped_);
    link.spent += cost_of(size);
    port_.count_sent(link.line.peer);
    has_sent_ = true;
  }

  void return_credit(Link& link) {
    if (stopped_) return;
    if (const std::optional<Header> credit = link.in.take_credit()) send_control(link, *credit);
  }

  void send_control(Link& link, const Header& header) {
    link.out.add_urgent(header);
    port_.count_sent(link.line.peer);
    port_.count_as_control();
    push(link);
  }

  void hold(Link& link) {
    if (!std::exchange(link.is_held, true)) held_.push_back(&link);
    note_unsent(link);
  }

  void note_unsent(Link& link) {
    if (std::exchange(link.is_busy, true)) return;
    busy_.add(&link);
    port_.note_unsent();
  }

  void push(Link& link) {
    if (!link.out.is_flushed()) link.out.push();
    links_.check(link);
    if (link.out.is_flushed()) return;
    // The writing may have stopped with room to spare. No socket then wakes a thread that could go
    // on.
    if (!link.is_busy && pacing_.turn != nullptr) pacing_.event_count->notify();
    note_unsent(link);
  }

  // Every burst that was held back, and all or a few of the links that had to wait.
  void push_busy(bool all) {
    const auto write = [this](Link& link) {
      if (!link.out.is_flushed() && link.out.push()) receiver_.note_news();
      links_.check(link);
    };
    for (; !held_.empty(); held_.pop_back()) {
      write(*held_.back());
      held_.back()->is_held = false;
    }
    busy_.visit(all, [&](Link* link) {
      write(*link);
      return link->is_busy = !link->out.is_flushed();
    });
  }

  Port& port_;
  const Pacing& pacing_;
  Pe self_;
  Links links_;
  Receiver receiver_;
  Cadence cadence_;
  Offer offer_{.envelope = {}, .source = this};
  Rota<Link*> busy_;
  std::vector<Link*> held_;
  std::uint64_t epoch_ = 1;  // as for Burst
  bool has_sent_ = false;    // since the last poll
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Transport> make_transport(os::FileDescriptor listener, Directory directory,
                                          const Overseer& overseer, const os::Epoll& epoll,
                                          Port& port, const Pacing& pacing) {
  return std::make_unique<TcpTransport>(std::move(listener), std::move(directory), overseer, epoll,
                                        port, pacing);
}

}  // namespace mpsystem::tcp
