#include "mpsystem/services/detail/early_messages.h"

#include "mpsystem/base/block.h"
#include "mpsystem/base/causes.h"

namespace mpsystem::detail {

std::size_t EarlyMessages::Kept::footprint() {
  return 2 * sizeof *this + copy.size() + lease.chunk().capacity();
}

void EarlyMessages::keep(const CollectiveCall& call, Arrival message) {
  const Pe sender = message.envelope.sender;
  const Bytes copied = message.lease ? Bytes() : message.payload;
  const auto kept = with_memory(exchange_.this_pe(), message.payload.size(), [&] {
    return messages_.emplace(Key{call.group, call.number, sender},
                             Kept{call.signature,
                                  message.envelope,
                                  std::move(message.lease),
                                  {copied.begin(), copied.end(), &memory_}});
  });
  exchange_.hold(sender, kept->second.footprint());
}

Arrival EarlyMessages::take(const CollectiveCall& call, Pe sender, Buffer for_short) {
  const Key key{call.group, call.number, sender};
  const auto found = messages_.lower_bound(key);
  if (found == messages_.end() || found->first != key) return {};
  Kept& kept = found->second;
  exchange_.stop_holding(sender, kept.footprint());
  copy_bytes(for_short.data(), kept.copy);
  const Bytes payload = kept.lease ? kept.lease.bytes() : for_short.first(kept.copy.size());
  Arrival message{kept.envelope, payload, std::move(kept.lease)};
  messages_.erase(found);
  return message;
}

EarlyMessages::Dissent EarlyMessages::find_dissent(const CollectiveCall& call) const {
  const auto end = messages_.lower_bound({call.group, call.number + 1, 0});
  for (auto each = messages_.lower_bound({call.group, call.number, 0}); each != end; ++each) {
    const Kept& kept = each->second;
    if (kept.signature != call.signature) return {kept.envelope.sender, kept.signature};
  }
  return {};
}

void EarlyMessages::drop_from(const CollectiveCall& call) {
  auto each = messages_.lower_bound({call.group, call.number, 0});
  while (each != messages_.end() && std::get<0>(each->first) == call.group) {
    exchange_.stop_holding(each->second.envelope.sender, each->second.footprint());
    each = messages_.erase(each);
  }
}

}  // namespace mpsystem::detail
