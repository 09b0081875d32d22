// A backend that a test can watch and bend.
#pragma once

#include <mutex>
#include <utility>

#include "tests/harness/forwarding_backend.h"
#include "tests/harness/random.h"

namespace mpsystem::testing {

struct Conditions {
  // Refuses one in this many of the messages that the transports would have taken; 0 for none.
  unsigned refusal_odds = 0;
  // Replaces the real hosts.
  std::function<std::uint32_t(Pe)> host_of{};
  // Asked whenever a transport has a message on offer. After a yes, that poll gives none.
  std::function<bool()> hides_offer{};
};

class Spy final : public ForwardingBackend {
 public:
  Spy(std::unique_ptr<Backend> real, Conditions conditions, Random random)
      : ForwardingBackend(std::move(real)), conditions_(std::move(conditions)), random_(random) {}

  // The receiver and opcode of each message that has left for another PE since the last call.
  std::vector<std::pair<Pe, Opcode>> take_sent() {
    const std::lock_guard lock(mutex_);
    return std::exchange(sent_, {});
  }

  Membership join(Port& port, Pacing& pacing) override {
    Membership membership = ForwardingBackend::join(port, pacing);
    JobInfo& info = membership.info;
    port_ = &port;
    random_ = random_.split(info.this_pe);
    for (Pe pe = 1; conditions_.host_of && pe <= info.pe_count; ++pe) {
      info.hosts[pe - 1] = conditions_.host_of(pe);
    }
    for (auto& real : membership.transports) real = std::make_unique<Tap>(*this, std::move(real));
    return membership;
  }

 private:
  class Tap final : public Transport {
   public:
    Tap(Spy& spy, std::unique_ptr<Transport> real) : spy_(spy), real_(std::move(real)) {}

    bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, bool may_wait) override {
      return spy_.pass(to, opcode,
                       [&] { return real_->send(to, opcode, payload, lane, may_wait); });
    }
    bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size, bool committed) override {
      return spy_.pass(to, opcode,
                       [&] { return real_->send_chunk(to, opcode, chunk, size, committed); });
    }
    bool has_room(Pe to, Lane lane, std::size_t size) override {
      return real_->has_room(to, lane, size);
    }
    void send_cue(const Cue& cue) override { real_->send_cue(cue); }
    bool advance() override { return real_->advance(); }
    [[nodiscard]] bool flushed() const override { return real_->flushed(); }
    const Offer* poll(PollRequest request) override {
      const Offer* const offer = real_->poll(request);
      const auto& hides = spy_.conditions_.hides_offer;
      return offer != nullptr && hides && hides() ? nullptr : offer;
    }
    bool take(Lane lane, Pe sender, std::byte* into) override {
      return real_->take(lane, sender, into);
    }
    Chunk lend(Pe to, std::size_t capacity) override { return real_->lend(to, capacity); }
    [[nodiscard]] bool lends() const override { return real_->lends(); }
    void stop_sending() override { real_->stop_sending(); }
    [[nodiscard]] bool settled() const override { return real_->settled(); }
    [[nodiscard]] bool reaches(Pe pe) const override { return real_->reaches(pe); }

   private:
    Spy& spy_;
    std::unique_ptr<Transport> real_;
  };

  bool pass(Pe to, Opcode opcode, const std::function<bool()>& send) {
    if (conditions_.refusal_odds != 0 && random_.one_in(conditions_.refusal_odds)) {
      port_->note_progress();  // no peer will say that there is room
      return false;
    }
    if (!send()) return false;
    const std::lock_guard lock(mutex_);  // this may be the helper thread
    sent_.emplace_back(to, opcode);
    return true;
  }

  Conditions conditions_;
  Random random_;
  Port* port_ = nullptr;
  std::mutex mutex_;
  std::vector<std::pair<Pe, Opcode>> sent_;
};

}  // namespace mpsystem::testing
