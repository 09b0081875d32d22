#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "mpsystem/services/detail/collective.h"
#include "mpsystem/services/detail/early_messages.h"

namespace mpsystem::detail {

// The collectives of one PE. It hands each message to the one that it is for, and ends those that
// have finished or never will. A test of any advances them all, as the other members may be waiting
// for a different one. Only a window of each group's collectives is under way, and later ones wait
// in line. Otherwise they would run past an earlier one that holds the members together.
class Agenda final : public Ongoing {
 public:
  using Handle = std::unique_ptr<Collective, Release>;

  static Agenda& of(Exchange& exchange) {
    if (!exchange.collectives) exchange.collectives = std::make_unique<Agenda>(exchange);
    return static_cast<Agenda&>(*exchange.collectives);
  }
  explicit Agenda(Exchange& exchange);

  Handle begin(const Roster& roster, const Operands& operands);
  // Throws Error inside a handler or an operation, where it may not be tested.
  void require_testable(const Collective& collective) const {
    if (exchange_.forbids_collectives && collective.is_under_way) {
      refuse_nesting(collective.call().signature);
    }
  }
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

  [[noreturn]] void refuse_nesting(Signature call) const;
  [[noreturn]] void refuse(const GroupRecord& group, Signature signature) const;
  [[nodiscard]] bool is_in_window(const CollectiveCall& call) const;
  void launch(Collective& collective);
  bool launch_from_lines();
  void advance_until_over(const Collective* wanted);
  void deliver(Arrival message);
  void hear(const Report& report);
  void run(Collective& collective, const Arrival* awaited = nullptr);
  void review();
  void fail_for_losses();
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
  std::vector<Collective*> under_way_;                // the oldest first
  std::map<GroupId, std::deque<Collective*>> lines_;  // none is empty
  std::size_t in_lines_ = 0;
  std::size_t unreleased_ = 0;
  std::uint64_t ended_ = 0;
  std::uint64_t changes_seen_ = 0;  // as in Departures
  std::vector<std::unique_ptr<Collective>> spare_;
  alignas(64) std::array<std::byte, 256> short_message_{};
};

}  // namespace mpsystem::detail
