#include "mpsystem/traffic/dues.h"

#include <algorithm>
#include <utility>

#include "mpsystem/wait/waiter.h"

namespace mpsystem {

Dues::Account& Dues::account_of(ThreadId thread) {
  const auto found = std::ranges::find(accounts_, thread, &Account::thread);
  return found != accounts_.end() ? *found : accounts_.emplace_back(Account{.thread = thread});
}

void Dues::owe_room(ThreadId thread) { account_of(thread).room_since = clock_now(); }

bool Dues::take_room(ThreadId thread) {
  const auto found = std::ranges::find(accounts_, thread, &Account::thread);
  return found != accounts_.end() && std::exchange(found->room_since, std::nullopt);
}

bool Dues::take_service_work(ThreadId thread, std::uint64_t stamp) {
  if (std::exchange(told_, stamp) != stamp) told_at_ = clock_now();
  return std::exchange(account_of(thread).stamp_told, stamp) != stamp;
}

std::optional<Duration> Dues::owed_to_poller_since(std::uint64_t stamp) const {
  std::optional<Duration> latest;
  for (const Account& account : accounts_) {
    if (!account.polls) continue;
    latest = std::max(latest, account.room_since);
    if (stamp != 0 && account.stamp_told != stamp) latest = std::max(latest, {told_at_});
  }
  return latest;
}

}  // namespace mpsystem
