#pragma once

#include <map>
#include <memory_resource>
#include <tuple>

#include "mpsystem/services/detail/exchange.h"

namespace mpsystem::detail {

// The messages of collectives that have come before the step that needs them. They count towards
// the limit on the backlog.
class EarlyMessages {
 public:
  explicit EarlyMessages(Exchange& exchange) : exchange_(exchange) {}

  [[nodiscard]] bool empty() const { return messages_.empty(); }

  // It may throw Shortage, but keeps the message even then.
  void keep(const CollectiveCall& call, Arrival message);
  // The oldest from `sender` for this collective, if there is one. A short one goes to `for_short`.
  Arrival take(const CollectiveCall& call, Pe sender, Buffer for_short);

  struct Dissent {
    Pe sender = 0;
    Signature signature{};
  };
  // One of the senders whose call is not this, if there is one.
  [[nodiscard]] Dissent find_dissent(const CollectiveCall& call) const;
  // Those of this collective, and of the later ones of its group.
  void drop_from(const CollectiveCall& call);

 private:
  using Key = std::tuple<GroupId, std::uint64_t, Pe>;

  struct Kept {
    Signature signature;
    Envelope envelope;
    Lease lease;
    std::pmr::vector<std::byte> copy;  // of a message that came with no lease

    [[nodiscard]] std::size_t footprint();
  };

  Exchange& exchange_;
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::multimap<Key, Kept> messages_{&memory_};
};

}  // namespace mpsystem::detail
