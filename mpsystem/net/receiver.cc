#include "mpsystem/net/receiver.h"

#include <string>

#include "mpsystem/error.h"

namespace mpsystem::net {

Receiver::Receiver(Wire& wire, Context& context, const JobInfo& info, Links& links, BlockPool& pool,
                   Sender& sender)
    : wire_(wire),
      context_(context),
      self_(info.this_pe),
      on_this_host_(info.pe_count + 1),
      links_(links),
      pool_(pool),
      sender_(sender),
      posted_{{wire, Channel::data}, {wire, Channel::system}} {
  for (Pe pe = main_pe; pe <= info.pe_count; ++pe) {
    on_this_host_[pe] = info.hosts[pe - 1] == info.hosts[self_ - 1];
  }
}

bool Receiver::unpack(Lane lane, const PostedReceives::Landed& landed) {
  const auto decoded = decode_frame(lane, landed.bytes);
  const Frame* const frame = std::get_if<Frame>(&decoded);
  // A damaged frame stays where it is, so every later call fails in the same way.
  if (frame == nullptr) reject(landed.sender, std::get<const char*>(decoded));

  while (lane == Lane::data && overtook_system_frame(landed.sender, frame->header)) {
    if (!harvest(Lane::system)) return false;
  }
  accept(landed.sender, *frame);
  posted_[lane].pop();
  ++context_.frames_arrived;
  context_.pacing.progressed = true;
  return true;
}

// The channels are independent, but data must not pass a system message that was sent before it.
bool Receiver::overtook_system_frame(Pe sender, const FrameHeader& header) const {
  const Link* const system = links_.find(sender, Lane::system);
  const std::uint32_t seen = system == nullptr ? 0 : system->frames_seen;
  return static_cast<std::int32_t>(header.value - seen) > 0;
}

inline void Receiver::accept(Pe sender, const Frame& frame) {
  const FrameHeader& header = frame.header;
  if (header.kind == FrameKind::signal) {
    context_.signals.push_back({header.signal, sender, static_cast<std::int32_t>(header.value)});
    return;
  }
  Link& link = links_.to(sender, header.lane);
  if (link.credits + header.credits > credit_window) reject(sender, "credits that were not owed");
  if (header.kind == FrameKind::messages) {
    if (link.credits_owed == credit_window) reject(sender, "sent without a credit");
    const bool was_empty = link.arrived.empty();
    copy_bytes(link.arrived.push(frame.records.size()), frame.records);
    if (was_empty) lines_[link.lane].push(link);
    ++link.frames_seen;
    ++link.credits_owed;
    sender_.return_credits(link);
  }
  link.credits += header.credits;
}

bool Receiver::body_available(Link& link, std::size_t size, std::size_t direct_capacity) {
  Body& fetch = link.fetch;
  if (!fetch.block) {
    // A receive into the caller's buffer cannot be abandoned for a system message. That is worth
    // it only on this host, where MPI reads the sender's memory without waiting for the sender.
    if (size <= direct_capacity && on_this_host_[link.peer]) return true;
    fetch.block = pool_.acquire(size);
    fetch.request = {wire_, wire_.receive(link.peer, Channel::body, {fetch.block.data(), size})};
    ++fetches_;
  }
  if (fetch.request.active() && test_fetch(link, fetch.request, size)) --fetches_;
  return !fetch.request.active();
}

void Receiver::take_body(Link& link, std::size_t size, std::byte* into) {
  if (link.fetch.block) {
    if (into != nullptr) copy_bytes(into, {link.fetch.block.data(), size});
    pool_.release(std::move(link.fetch.block));
    return;
  }
  Request request(wire_, wire_.receive(link.peer, Channel::body, {into, size}));
  for (Waiter waiter(context_.pacing); !test_fetch(link, request, size);) waiter.pause();
}

bool Receiver::test_fetch(Link& link, Request& request, std::size_t size) {
  const std::optional<Completion> completion = request.test();
  if (!completion) return false;
  if (completion->size != size) reject(link.peer, "a body differs from its announced size");
  context_.pacing.progressed = true;
  return true;
}

void Receiver::reject(Pe sender, std::string_view damage) const {
  throw Error(self_,
              "damaged frame from PE " + std::to_string(sender) + ": " + std::string(damage));
}

}  // namespace mpsystem::net
