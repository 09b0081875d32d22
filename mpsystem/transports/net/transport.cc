#include "mpsystem/transports/net/transport.h"

#include "mpsystem/base/causes.h"
#include "mpsystem/transports/cadence.h"
#include "mpsystem/transports/net/receiver.h"
#include "mpsystem/transports/net/sender.h"

namespace mpsystem::net {
namespace {

using namespace std::chrono_literals;

// One call into MPI makes only a little progress, so a system message may be queued inside it
// behind data. It takes this many empty tests in a row to believe that nothing is.
constexpr int quiet_tests = 4;
// That belief does not survive this long without a poll.
constexpr Duration absence = 2us;
constexpr Duration freshness = Cadence::freshness;
constexpr int max_catch_up_tests = 8192;
constexpr int spinning_tests = 16;
// A test that takes this long has been copying part of a body.
constexpr Duration working_test = 3us;

class NetTransport final : public Transport {
 public:
  NetTransport(Wire& wire, Port& port, const JobInfo& info)
      : wire_(wire),
        port_(port),
        flows_(info.pe_count),
        sender_(wire, port, flows_),
        receiver_(wire, port, info.this_pe, flows_, sender_) {}

  bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, bool /*may_wait*/) override {
    return sender_.try_send(flow_for_sending(to, lane), opcode, payload);
  }

  bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size, bool committed) override {
    if (!Record::oversized(size)) return Transport::send_chunk(to, opcode, chunk, size, committed);
    return sender_.try_send_body(flow_for_sending(to, Lane::data), opcode, chunk, size);
  }

  bool has_room(Pe to, Lane lane, std::size_t size) override {
    return sender_.has_room(flows_.to(to, lane), size);
  }

  void send_cue(const Cue& cue) override { sender_.send_cue(cue); }

  const Offer* poll(PollRequest request) override {
    const bool was_quiet = is_quiet();
    sender_.advance(request.thorough);
    if (receiver_.has_trials()) receiver_.receive_trials();
    const Duration now = wire_.now();
    if (!was_quiet) {
      cadence_.note_activity(now);
    } else if (!cadence_.is_due(now, request)) {
      return nullptr;
    }
    if (!receiver_.has_messages(Lane::data) &&
        (request.may_spin || request.thorough || !request.may_skip_poll)) {
      listen(now, request.may_spin);
    } else if (now - fresh_at_ > freshness) {
      catch_up();
    }

    Offer& offer = offers_[receiver_.has_messages(Lane::system) ? Lane::system : Lane::data];
    // As for a recv that follows a probe.
    if (&offer == standing_ && offer.envelope.sender == request.turn[offer.lane]) return &offer;
    standing_ = nullptr;
    if (receiver_.describe_next(offer, request.turn[offer.lane])) {
      cadence_.note_activity(now);
      return standing_ = &offer;
    }
    if (receiver_.fetching() || sender_.sending_bodies()) watch_bodies();
    return nullptr;
  }

  bool take(Lane lane, Pe sender, std::byte* into) override {
    standing_ = nullptr;
    receiver_.take(lane, sender, into);
    return true;
  }

  Chunk take_in_place(Pe sender) override {
    standing_ = nullptr;
    return receiver_.take_in_place(sender);
  }

  bool advance() override {
    if (!sender_.flushed()) ignoring_shortage([this] { catch_up(); });  // for credits
    if (sender_.sending_bodies()) watch_bodies();
    return sender_.advance_unattended();
  }

  void survey(Survey& into, bool may_poll) override {
    if (may_poll) ignoring_shortage([this] { catch_up(); });
    receiver_.survey(into);
    sender_.survey(into);
  }

  [[nodiscard]] bool flushed() const override { return sender_.flushed(); }
  std::function<bool()> flush_test(Pe to) override { return sender_.flush_test(to); }
  void stop_sending() override { sender_.stop(); }
  [[nodiscard]] bool settled() const override {
    return sender_.idle() && !receiver_.has_messages(Lane::data) && !receiver_.has_trials();
  }

 private:
  [[nodiscard]] bool is_quiet() const {
    return sender_.idle() && !receiver_.has_messages(Lane::data) &&
           !receiver_.has_messages(Lane::system) && !receiver_.has_trials();
  }

  Flow& flow_for_sending(Pe to, Lane lane) {
    Flow& flow = flows_.to(to, lane);
    if (flow.credits == 0) look_for_credits();
    return flow;
  }

  bool harvest(Lane lane) {
    const bool found = receiver_.harvest(lane);
    if (!found && empty_tests_ < quiet_tests) ++empty_tests_;
    return found;
  }

  // Harvests all that has arrived.
  void catch_up() {
    empty_tests_ = 0;
    for (int tests = 0; empty_tests_ < quiet_tests && tests < max_catch_up_tests; tests += 2) {
      while (harvest(Lane::data) && ++tests < max_catch_up_tests) empty_tests_ = 0;
      if (harvest(Lane::system)) empty_tests_ = 0;
    }
    fresh_at_ = listened_at_ = wire_.now();
  }

  // With no data to offer. A frame that lands while this PE is listening has nothing queued behind
  // it, so it can be offered at once.
  void listen(Duration now, bool may_spin) {
    if (now - listened_at_ > absence) empty_tests_ = 0;
    // Empty polls in quick succession take the lanes in turn, as each test takes MPI's locks.
    const bool alternates = !may_spin && empty_tests_ == quiet_tests;
    skipped_data_ = alternates && !skipped_data_;
    bool found = (!alternates || skipped_data_) && harvest(Lane::system);
    for (int tests = may_spin ? spinning_tests : 1; !found && !skipped_data_ && tests > 0;
         --tests) {
      found = harvest(Lane::data);
    }
    if (found && empty_tests_ < quiet_tests) return catch_up();
    listened_at_ = found ? now : wire_.now();
    if (empty_tests_ == quiet_tests) fresh_at_ = listened_at_;
  }

  // Not for every message: while the credits are out, those are filling a buffer anyway.
  void look_for_credits() {
    if (wire_.now() - fresh_at_ > freshness) ignoring_shortage([this] { catch_up(); });
  }

  // MPI moves a body a piece per call and reports nothing until the end. Napping between those
  // calls would slow it to a crawl.
  void watch_bodies() {
    const Duration before = wire_.now();
    if (receiver_.harvest(Lane::system)) return;
    if (wire_.now() - before > working_test) port_.note_progress();
  }

  Wire& wire_;
  Port& port_;
  Flows flows_;
  Sender sender_;
  Receiver receiver_;
  Cadence cadence_;
  PerLane<Offer> offers_{{{}, Lane::data, this}, {{}, Lane::system, this}};
  const Offer* standing_ = nullptr;     // the last offer, until something is taken
  Duration fresh_at_ = -2 * freshness;  // when MPI was last known to hold nothing
  Duration listened_at_ = fresh_at_;
  int empty_tests_ = 0;
  bool skipped_data_ = false;  // in the last listen
};

}  // namespace

std::unique_ptr<Transport> make_transport(Wire& wire, Port& port, const JobInfo& info) {
  return std::make_unique<NetTransport>(wire, port, info);
}

}  // namespace mpsystem::net
