#include "mpsystem/services/detail/mailboxes.h"

#include "mpsystem/base/opcodes.h"
#include "mpsystem/services/detail/transfer.h"

namespace mpsystem::detail {

Mailbox& Mailboxes::channel(Pe from, std::string_view name) {
  auto& by_name = channels_[from];
  const auto found = by_name.find(name);
  return found != by_name.end() ? found->second : by_name[std::string(name)];
}

void Mailboxes::release_channel(Pe from, std::string_view name) {
  auto& by_name = channels_[from];
  const auto found = by_name.find(name);
  found->second.claimed = false;
  if (found->second.messages.empty()) by_name.erase(found);
}

void Mailboxes::release_termination(GroupId group) {
  termination(group).claimed = false;
  if (termination(group).messages.empty()) terminations_.erase(group);
}

Mailbox& Mailboxes::for_message(const Arrival& message) {
  const auto [sender, opcode, size] = message.envelope;
  if (opcode == opcodes::batch) return batches_;
  if (opcode == opcodes::termination) return termination(message.read_end<GroupId>(this_pe_));
  if (opcode == opcodes::link_test) return link_test(sender);
  if (opcode != opcodes::transfer) return collectives_;
  return channel(sender, parse_piece(this_pe_, message.payload).name);
}

}  // namespace mpsystem::detail
