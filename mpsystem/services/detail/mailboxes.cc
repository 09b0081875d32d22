#include "mpsystem/services/detail/mailboxes.h"

#include "mpsystem/base/opcodes.h"
#include "mpsystem/services/detail/transfer.h"

namespace mpsystem::detail {

Mailbox& Mailboxes::channel(Sender from, std::string_view name) {
  auto& by_name = channels_[from];
  const auto found = by_name.find(name);
  return found != by_name.end() ? found->second : by_name[std::string(name)];
}

void Mailboxes::release_channel(Sender from, std::string_view name) {
  auto& by_name = channels_[from];
  const auto found = by_name.find(name);
  found->second.claimed = false;
  if (found->second.messages.empty()) by_name.erase(found);
}

void Mailboxes::drop_unclaimed_channels(Pe from, const std::function<void(Arrival&)>& on_drop) {
  const Standing standing = departures_.standing_of(from);
  for (auto life = channels_.lower_bound({from, 0}); life != channels_.end() &&
                                                     life->first.first == from &&
                                                     standing.has_outlived(life->first.second);) {
    for (auto& [name, mailbox] : life->second) {
      for (; !mailbox.claimed && !mailbox.messages.empty(); mailbox.messages.pop()) {
        on_drop(mailbox.messages[0]);
      }
    }
    std::erase_if(life->second, [](const auto& each) { return !each.second.claimed; });
    life = life->second.empty() ? channels_.erase(life) : std::next(life);
  }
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
  return channel({sender, departures_.standing_of(sender).incarnation},
                 parse_piece(this_pe_, message.payload).name);
}

}  // namespace mpsystem::detail
