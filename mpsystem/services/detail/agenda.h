#pragma once

#include <array>
#include <memory>
#include <vector>

#include "mpsystem/services/detail/collective.h"
#include "mpsystem/services/detail/early_messages.h"

namespace mpsystem::detail {

// The collectives of one PE. It hands each message to the one that it is for, and ends those that
// have finished or never will. A test of any advances them all, as the other members may be waiting
// for a different one.
class Agenda final : public Ongoing {
 public:
  using Handle = std::unique_ptr<Collective, Release>;

  static Agenda& of(Exchange& exchange) {
    if (!exchange.collectives) exchange.collectives = std::make_unique<Agenda>(exchange);
    return static_cast<Agenda&>(*exchange.collectives);
  }
  explicit Agenda(Exchange& exchange);

  Handle begin(const Roster& roster, const Operands& operands);
  // Returns whether it has finished, and throws if it has failed.
  bool test(Collective& collective);
  void wait(Collective& collective);
  // Gives it up if it is under way.
  void release(Collective& collective) noexcept;

  void advance() override;
  // Until no collective is left, whatever makes a test worth while ends the runtime's wait.
  void wake_runtime();

 private:
  // While this lives, an operation of the caller's may run, and must not begin or test a
  // collective.
  class Busy;

  [[noreturn]] void refuse(const GroupRecord& group, Signature signature) const;
  void advance_until_over(const Collective* wanted);
  void deliver(Arrival message);
  void hear(const Report& report);
  void run(Collective& collective, const Arrival* awaited = nullptr);
  void review();
  [[nodiscard]] Collective* find(const CollectiveCall& call) const;
  GroupRecord& record_of(GroupId group);

  void disagree(GroupRecord& group, const CollectiveCall& own, Pe other, Signature others);
  void fail(GroupRecord& group, const Report& failure);
  void end(Collective& collective, std::exception_ptr error);

  template <typename Visit>
  void for_each_under_way(Visit visit);

  Exchange& exchange_;
  Engine& engine_;
  Mailbox& mailbox_;
  EarlyMessages early_;
  std::vector<Collective*> under_way_;  // the oldest first
  std::size_t unreleased_ = 0;
  std::uint64_t ended_ = 0;
  std::vector<std::unique_ptr<Collective>> spare_;
  alignas(64) std::array<std::byte, 256> short_message_{};
};

}  // namespace mpsystem::detail
