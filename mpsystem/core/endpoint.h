#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "mpsystem/base/settings.h"
#include "mpsystem/core/helper.h"
#include "mpsystem/core/traffic.h"
#include "mpsystem/core/watchdog.h"
#include "mpsystem/extended.h"
#include "mpsystem/os/process.h"

namespace mpsystem {

// Checks each call's order and arguments, and hands the work to Traffic. A subclass says how the PE
// enters and leaves its job.
class Endpoint : public Extended {
 public:
  // The calls that a runtime makes millions of times a second skip the layers' forms.
  bool try_send(Pe to, Opcode opcode, Bytes payload) final;
  void send(Pe to, Opcode opcode, Bytes payload) final;
  Envelope recv(Buffer into) final;
  std::optional<Envelope> probe() final;

  void claim(Layer layer) final;
  bool send_as(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full) final;
  std::optional<Envelope> probe_as(Layer layer) final;
  Envelope recv_as(Layer layer, Buffer into) final;
  Event wait_as(Layer layer, Duration limit) override;
  Chunk loan_as(Layer layer, Pe to, std::size_t capacity, WhenFull when_full) final;
  bool send_loan_as(Layer layer, Pe to, Opcode opcode, Chunk& loan, std::size_t size,
                    WhenFull when_full) final;
  Chunk borrow_as(Layer layer, Envelope& message) final;
  void release(Chunk chunk) noexcept final;
  Flush flush_within(Duration limit, bool wakeable) override;
  int descriptor() override;
  void wake_for_services(bool now) final;
  [[nodiscard]] const Pacing& pacing() const final { return parts_->context.pacing; }
  void merge_pacing(Pacing& own) final;
  [[nodiscard]] MessageCounts count_messages(std::span<const Opcode> opcodes) const final;
  [[nodiscard]] QueueCounts queued_for(Pe to) const final;
  std::optional<Ending> ending() final;
  [[nodiscard]] bool has_quit(Pe worker) const final;
  void hold(Pe sender, std::size_t bytes) final;
  void stop_holding(Pe sender, std::size_t bytes) final;
  void end_collective(bool finished) final;
  void begin_quit(int error) noexcept final;
  [[nodiscard]] const JobInfo& info() const final;

 protected:
  enum class State : std::uint8_t { created, started, running, in_call, gathering, finished };

  // What a forked child must leave alone, since it belongs to the parent.
  struct Parts {
    Context context;
    std::optional<Traffic> traffic;
    std::optional<Watchdog> watchdog;
    std::optional<Helper> helper;

    void leave() {
      if (context.handover.leave()) helper->summon();
    }
  };

  // Keeps the helper thread out. It marks a call in progress, so that one made from a signal
  // handler meanwhile is caught.
  class Call {
   public:
    Call(Endpoint& endpoint, const char* name, State required = State::running)
        : endpoint_(endpoint), after_(required) {
      if (!endpoint.is_in(required)) endpoint.reject_call(name);
      endpoint.state_.store(State::in_call, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      endpoint.parts_->context.handover.enter();
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      endpoint_.parts_->leave();
      endpoint_.state_.store(after_, std::memory_order_release);
    }

    void leads_to(State state) { after_ = state; }

   private:
    Endpoint& endpoint_;
    State after_;
  };

  // Runs `action` with the other threads kept out, in any state.
  template <typename Action>
  auto exclusively(Action action) const {
    if (!is_in(State::running)) return action();
    const Call call(const_cast<Endpoint&>(*this), "");
    return action();
  }

  Endpoint();

  // After info_ and the pacing are set.
  Traffic& begin_traffic(std::vector<std::unique_ptr<Transport>> transports,
                         const Settings& settings);
  // Throws Error if one is not the runtime's.
  void set_system_opcodes(Opcode notice_opcode, std::vector<Opcode> others);
  // Checks that it is not too late for `gather`, and returns it with callbacks that may catch the
  // errors of their own calls.
  Gather guarded(Gather gather);
  // In a forked child, it is in no state.
  [[nodiscard]] bool is_in(State state) const {
    return state_.load(std::memory_order_relaxed) == state && !process_.saw_fork();
  }
  // An endpoint belongs to the process that starts it. Call this first thing in start.
  void adopt();
  [[nodiscard]] bool forked() const { return process_.forked(); }
  [[noreturn]] void reject_call(const char* name) const;

  std::atomic<State> state_ = State::created;  // atomic for signal handlers; threads take turns
  std::unique_ptr<Parts> parts_;
  JobInfo info_;
  os::Process process_;
  std::string bars_helper_;  // as in Membership

 private:
  // Whether what looks like the runtime may be a layer, calling through a wrapper of the user's.
  [[nodiscard]] virtual bool may_be_wrapped() const = 0;

  bool send_inline(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full);
  [[nodiscard]] Lane lane_for(Layer layer, Pe to, Opcode opcode, std::size_t size) const;
  void check_send(Layer layer, Pe to, Opcode opcode, std::size_t size) const;

  std::atomic<Watchdog*> watchdog_ = nullptr;  // for whichever thread quits
  std::array<Lane, opcode_count> lanes_{};     // by opcode
  std::array<MessageCounts, opcode_count> counts_{};
  // For the gathers, which a user's backend may run after this endpoint is gone.
  std::shared_ptr<Endpoint*> self_ = std::make_shared<Endpoint*>(this);
};

}  // namespace mpsystem
