#include "mpsystem/services/detail/channel_end.h"
#include "mpsystem/base/causes.h"
#include "mpsystem/base/pe_number.h"

#include <algorithm>
#include <utility>

namespace mpsystem::detail {
namespace {

constexpr std::size_t max_name_size = 255;

}  // namespace

ChannelEnd::ChannelEnd(Exchange& exchange, std::string name, Pe peer, Region region)
    : exchange_(exchange),
      name_(std::move(name)),
      label_("channel \"" + name_.substr(0, max_name_size) + "\""),
      peer_(peer),
      region_(std::move(region)) {
  if (name_.size() > max_name_size) {
    fail("the name is over the limit of " + std::to_string(max_name_size) + " bytes");
  }
  if (!is_pe(peer, exchange.pe_count())) fail(no_such_pe(peer, exchange.pe_count()));
  incarnation_ = exchange.engine().as_heard(peer).incarnation;
}

void ChannelEnd::require_life(const Standing& standing) const {
  if (standing.has_outlived(incarnation_)) {
    throw interruption(exchange_.this_pe(), label_, is_lost(peer_));
  }
}

void ChannelEnd::require_inactive() const {
  if (active_) fail("started while it is active");
}

void ChannelEnd::start() {
  require_inactive();
  begin();
  active_ = true;
}

bool ChannelEnd::test() {
  // An exception leaves the channel inactive, unless the transfer can still finish.
  try {
    if (std::exchange(active_, false)) active_ = !advance();
  } catch (const Shortage&) {
    active_ = true;
    throw;
  }
  return !active_;
}

void ChannelEnd::fail(const std::string& cause) const {
  throw Error(exchange_.this_pe(), label_ + ": " + cause);
}

SendingEnd::SendingEnd(Exchange& exchange, std::string name, Pe to, Region region)
    : ChannelEnd(exchange, std::move(name), to, std::move(region)) {}

void SendingEnd::begin() {
  // A sender that never has to wait would otherwise never learn that the job is ending.
  exchange().look_for_notice();
  exchange().departures().require_job(label());
  if (exchange().engine().info().peer_opcode) require_life(exchange().engine().as_heard(peer()));

  const std::size_t size = region().size();
  const std::size_t overhead = sizeof(TransferHeader) + name().size();
  RegionCursor cursor(region());
  for (bool more = true; more; more = cursor.offset() < size) {
    const std::size_t length = std::min(piece_size, overhead + size - cursor.offset());
    Lease piece = exchange().loan(peer(), length);
    const TransferHeader header{
        .size = size, .offset = cursor.offset(), .name_size = name().size()};
    cursor.pack(begin_piece(piece.bytes(), header, name()));
    exchange().send(WhenFull::queue, peer(), opcodes::transfer, piece, length);
  }
  queued_ = exchange().queued_for(peer()).entered;
}

bool SendingEnd::advance() {
  const auto has_left = [&] { return exchange().queued_for(peer()).left >= queued_; };
  if (has_left()) return true;
  exchange().advance();
  exchange().look_for_notice();
  exchange().departures().require_job(label());
  return has_left();
}

void SendingEnd::see_off() { exchange().engine().flush(); }

ReceivingEnd::ReceivingEnd(Exchange& exchange, std::string name, Pe from, Region region)
    : ChannelEnd(exchange, std::move(name), from, std::move(region)),
      mailbox_(exchange.mailboxes().channel(peers_life(), this->name())),
      cursor_(this->region()) {
  if (!this->region().writable()) fail("cannot receive into const memory");
  exchange.watch(from);
  if (std::exchange(mailbox_.claimed, true)) {
    fail("it has a receiver from PE " + std::to_string(from) + " already");
  }
}

ReceivingEnd::~ReceivingEnd() { exchange().mailboxes().release_channel(peers_life(), name()); }

void ReceivingEnd::begin() { cursor_ = RegionCursor(region()); }

bool ReceivingEnd::advance() {
  const std::size_t size = region().size();
  while (const Arrival message = exchange().take(mailbox_)) {
    const TransferPiece piece = parse_piece(exchange().this_pe(), message.payload);
    // The rest of a transfer that was dropped, or whose receiver was destroyed.
    if (piece.header.offset != cursor_.offset()) continue;
    if (piece.header.size != size) {
      fail("PE " + std::to_string(peer()) + " sends " + std::to_string(piece.header.size) +
           " bytes, and this end takes " + std::to_string(size));
    }
    if (piece.data.size() > size - cursor_.offset()) fail("a message is damaged");
    cursor_.unpack(piece.data);
    if (cursor_.offset() == size) return true;
  }
  exchange().look_for_notice();
  const Standing standing = exchange().departures().standing_of(peer());
  require_life(standing);
  // Until it has heard of this life, it is an earlier one that may have quit.
  standing.incarnation == peers_life().second ? exchange().departures().require_pe(peer(), label())
                                              : exchange().departures().require_job(label());
  return false;
}

}  // namespace mpsystem::detail
