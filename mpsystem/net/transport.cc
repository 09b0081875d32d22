#include "mpsystem/net/transport.h"

#include "mpsystem/net/receiver.h"
#include "mpsystem/net/sender.h"

namespace mpsystem::net {
namespace {

using namespace std::chrono_literals;

// No message is offered on a view of the system channel that is older than this.
constexpr Duration freshness = 20us;
// One call into MPI makes only a little progress, so one empty test does not prove it idle.
constexpr int quiet_rounds = 3;
constexpr int max_rounds = 4096;
// An idle PE favours the data channel, since each test adds to its latency.
constexpr unsigned polls_per_system_test = 4;
// A test that takes this long has been copying part of a body.
constexpr Duration working_test = 3us;

class NetTransport final : public Transport {
 public:
  NetTransport(Wire& wire, Context& context, const JobInfo& info)
      : wire_(wire),
        context_(context),
        links_(info.pe_count),
        sender_(wire, context, links_, pool_),
        receiver_(wire, context, info, links_, pool_, sender_) {}

  [[nodiscard]] bool reaches(Pe /*pe*/) const override { return true; }

  bool try_send(Pe to, Lane lane, Opcode opcode, Bytes payload) override {
    Link& link = links_.to(to, lane);
    if (link.credits == 0) look_for_credits();
    return sender_.try_send(link, opcode, payload);
  }

  bool has_room(Pe to, Lane lane, std::size_t size) override {
    return sender_.has_room(links_.to(to, lane), size);
  }

  void send_signal(const Signal& signal) override { sender_.send_signal(signal); }

  Arrival poll(Look look) override {
    const Duration now = wire_.now();
    if (now - fresh_at_ > freshness) {
      catch_up();
    } else if (!look.hurried && !receiver_.has_messages(Lane::data)) {
      glance(now);
    }
    sender_.advance();
    if (receiver_.fetching() || sender_.sending_bodies()) watch_bodies();

    if (receiver_.has_messages(Lane::system)) return receiver_.offer(Lane::system, 0);
    return receiver_.offer(Lane::data, look.direct_capacity);
  }

  bool take(Lane lane, std::byte* into) override {
    receiver_.take(lane, into);
    return true;
  }

  [[nodiscard]] bool flushed() const override { return sender_.flushed(); }
  void stop_sending() override { sender_.stop(); }
  [[nodiscard]] bool settled() const override {
    return sender_.idle() && !receiver_.has_messages(Lane::data);
  }

 private:
  // Harvests all that has arrived: a system message may be queued inside MPI behind data.
  void catch_up() {
    for (int quiet = 0, round = 0; quiet < quiet_rounds && round < max_rounds; ++round) {
      const bool system = receiver_.harvest(Lane::system);
      const bool data = receiver_.harvest(Lane::data);
      quiet = system || data ? 0 : quiet + 1;
    }
    fresh_at_ = wire_.now();
  }

  void glance(Duration now) {
    if (receiver_.harvest(Lane::data) || ++polls_ % polls_per_system_test != 0) return;
    if (!receiver_.harvest(Lane::system)) fresh_at_ = now;
  }

  // Not for every message: while the credits are out, those are filling a buffer anyway.
  void look_for_credits() {
    if (wire_.now() - fresh_at_ > freshness) catch_up();
  }

  // MPI moves a body a piece per call and reports nothing until the end. Napping between those
  // calls would slow it to a crawl.
  void watch_bodies() {
    const Duration before = wire_.now();
    receiver_.harvest(Lane::system);
    if (wire_.now() - before > working_test) context_.pacing.progressed = true;
  }

  Wire& wire_;
  Context& context_;
  BlockPool pool_;
  Links links_;
  Sender sender_;
  Receiver receiver_;
  Duration fresh_at_ = -2 * freshness;
  unsigned polls_ = 0;
};

}  // namespace

std::unique_ptr<Transport> make_transport(Wire& wire, Context& context, const JobInfo& info) {
  return std::make_unique<NetTransport>(wire, context, info);
}

}  // namespace mpsystem::net
