#include "mpsystem/services/detail/collective.h"

#include <algorithm>
#include <array>
#include <utility>

#include "mpsystem/base/block.h"

namespace mpsystem::detail {
namespace {

constexpr std::size_t most_unpaced = std::size_t{8} << 20U;
constexpr std::size_t cost_of_a_step = 1024;  // so that empty steps count too

std::string_view collective_name(Opcode kind) {
  static constexpr std::array<std::string_view, 7> names{
      "barrier", "broadcast", "reduce", "all_reduce", "gather", "quiesce", "measure_links"};
  return names.at(kind - opcodes::barrier);
}

}  // namespace

Collective::Collective(Exchange& exchange, Opcode kind, std::function<void()> meanwhile)
    : exchange_(exchange),
      kind_(kind),
      number_(exchange.collectives().finished + 1),
      meanwhile_(std::move(meanwhile)) {
  if (exchange_.collectives().forbidden) fail("called from a handler or from another collective");
  exchange_.look_for_notice();
  try {
    exchange_.departures().require_collective(number_, collective_name(kind_));
  } catch (const Interrupted&) {
    give_up();
    throw;
  }
  if (exchange_.collectives().out_of_step) fail("an earlier collective failed midway");
  exchange_.collectives().forbidden = true;
}

Collective::~Collective() {
  exchange_.collectives().forbidden = false;
  if (under_way_) give_up();
}

// What it has sent would be taken for a part of the next.
void Collective::give_up() noexcept try {
  exchange_.collectives().out_of_step = true;
  exchange_.engine().end_collective(false);
} catch (const Error&) {
  return;  // this PE has quit, or is a forked child
}

void Collective::send(Pe to, Bytes payload) { exchange_.send(WhenFull::wait, to, kind_, payload); }

void Collective::send(Pe to, Lease loan) {
  exchange_.send(WhenFull::wait, to, kind_, loan, loan.bytes().size());
}

void Collective::receive(Pe from, Buffer into) {
  copy_bytes(into.data(), borrow(from, into.size()).payload);
}

Arrival Collective::borrow(Pe from, std::size_t size) {
  Arrival message = borrow(from);
  if (message.payload.size() != size) {
    fail("PE " + std::to_string(from) + " passed data of another size");
  }
  return message;
}

Arrival Collective::borrow(Pe from) {
  Mailbox& mailbox = exchange_.mailboxes().collective(from);
  for (;;) {
    if (meanwhile_) meanwhile_();
    if (Arrival message = exchange_.take(mailbox, short_message_)) {
      if (const Opcode kind = message.envelope.opcode; kind != kind_) {
        fail("PE " + std::to_string(from) + " called " + std::string(collective_name(kind)) +
             " instead");
      }
      return message;
    }
    exchange_.departures().require_collective(number_, collective_name(kind_));
    exchange_.departures().require_pe(from, collective_name(kind_));
    exchange_.wait();
  }
}

// Each half combines its own data, and then each PE swaps with its counterpart in the other half.
// Where one half is longer, its last PE hears from the last of the shorter one.
void Collective::combine_within(PeRange range, Buffer data, const Reduction& reduction) {
  if (range.count == 1) return;
  const Halves halves = halve(range, this_pe());
  const auto [own, other] = halves;
  combine_within(own, data, reduction);

  const Pe counterpart = other.first + (this_pe() - own.first);
  if (other.contains(counterpart)) send(counterpart, data);
  if (this_pe() == own.last() && other.count > own.count) send(other.last(), data);
  combine_with(std::min(counterpart, other.last()), halves, data, data, reduction);
}

void Collective::combine_with(Pe from, const Halves& halves, Bytes ours, Buffer result,
                              const Reduction& reduction) {
  const Arrival theirs = borrow(from, ours.size());
  const std::byte* left = ours.data();
  const std::byte* right = theirs.payload.data();
  if (!halves.own_is_left()) std::swap(left, right);
  reduction.combine(reduction.operation, left, right, result);
}

void Collective::meet() {
  combine_within(everyone(), {}, reduction_of(std::span<unsigned char>(), op::bit_or));
}

// Only earlier steps count, so PEs that differ about this one's size still find that out.
void Collective::pace(std::size_t size) {
  std::size_t& unpaced = exchange_.collectives().unpaced;
  if (unpaced >= most_unpaced) {
    meet();
    unpaced = 0;
  }
  unpaced += size + cost_of_a_step;
}

void Collective::finish() {
  exchange_.engine().end_collective(true);
  exchange_.collectives().finished = number_;
  under_way_ = false;
}

void Collective::refuse(const std::string& cause) {
  under_way_ = false;
  fail(cause);
}

void Collective::fail(const std::string& cause) const {
  throw Error(this_pe(), std::string(collective_name(kind_)) + ": " + cause);
}

}  // namespace mpsystem::detail
