#include "tests/simulation/network.h"

#include <algorithm>

namespace mpsystem::testing {
namespace {

// Removes the oldest transfer that `matches` and returns it, or returns null.
template <typename Transfer, typename Predicate>
Transfer* take_first(std::list<Transfer*>& transfers, Predicate matches) {
  const auto found = std::ranges::find_if(transfers, matches);
  if (found == transfers.end()) return nullptr;
  Transfer* const transfer = *found;
  transfers.erase(found);
  return transfer;
}

bool pairs_with(const auto& send, const auto& receive) {
  return send.tag == receive.tag && (receive.peer == net::any_pe || receive.peer == send.owner);
}

}  // namespace

Network::Network(Scheduler& scheduler, Pe pe_count, Sabotage sabotage, Meter* meter)
    : scheduler_(scheduler),
      sabotage_(sabotage),
      meter_(meter),
      eager_tenths_(5 * scheduler.random().below(3U)),
      ports_(pe_count + 1) {}

Network::Handle Network::open(Pe peer, net::Tag tag) {
  scheduler_.step();
  scheduler_.note_headway();
  ++own_port().open_handles;
  const Transfer transfer{.owner = Scheduler::running(), .peer = peer, .tag = tag};
  Scheduler::backstage([&] { transfers_.push_back(transfer); });
  return transfers_.size() - 1;
}

Network::Handle Network::send(Pe to, net::Tag tag, Bytes bytes, net::Mode mode) {
  if (own_port().sealed) scheduler_.fail("sent after joining the counting barrier");
  const Handle handle = open(to, tag);
  transfers_[handle].from = bytes;
  Scheduler::backstage([&] { dispatch(transfers_[handle], mode); });
  return handle;
}

void Network::dispatch(Transfer& send, net::Mode mode) {
  Random& random = scheduler_.random();
  send.eager = mode == net::Mode::standard && random.below(10U) < eager_tenths_;
  if (send.eager) {
    send.copy.assign(send.from.begin(), send.from.end());
    send.from = send.copy;
    if (random.one_in(8)) {
      complete_later(send);
    } else {
      send.state = Transfer::State::complete;
    }
  }
  ++ports_[send.peer].inbound;
  Duration& arrival = last_arrival_[{send.owner, send.peer, send.tag}];
  arrival = std::max(arrival, scheduler_.now() + scheduler_.any_delay(send.owner));
  if (meter_ != nullptr) {
    // A PE that has paused must not sleep through the step.
    const bool begins_step = meter_->note_send(send.owner, scheduler_.now());
    for (Pe pe = main_pe; begins_step && pe < ports_.size(); ++pe) scheduler_.notify(pe);
    arrival = meter_->last_arrival();
  }
  scheduler_.at(arrival, [this, &send] { arrive(send); });
}

void Network::arrive(Transfer& send) {
  if (sabotage_ == Sabotage::lose_a_frame && send.tag == net::Tag::data) {
    sabotage_ = Sabotage::none;
    return;
  }
  Port& port = ports_[send.peer];
  const auto matches = [&](const Transfer* receive) { return pairs_with(send, *receive); };
  if (Transfer* const receive = take_first(port.receives, matches)) {
    match(send, *receive);
  } else {
    port.unexpected.push_back(&send);
  }
}

Network::Handle Network::receive(Pe from, net::Tag tag, Buffer into) {
  const Handle handle = open(from, tag);
  Transfer& receive = transfers_[handle];
  Port& port = own_port();
  receive.into = into;
  Scheduler::backstage([&] {
    const auto matches = [&](const Transfer* send) { return pairs_with(*send, receive); };
    if (Transfer* const send = take_first(port.unexpected, matches)) {
      match(*send, receive);
    } else {
      port.receives.push_back(&receive);
    }
  });
  return handle;
}

void Network::match(Transfer& send, Transfer& receive) {
  --ports_[receive.owner].inbound;
  receive.completion = {send.owner, send.from.size()};
  copy_bytes(receive.into.data(), send.from.first(std::min(send.from.size(), receive.into.size())));
  if (sabotage_ == Sabotage::damage_a_frame && send.tag == net::Tag::data) {
    sabotage_ = Sabotage::none;
    receive.into[0] = ~receive.into[0];
  }
  if (sabotage_ == Sabotage::shorten_a_body && send.tag == net::Tag::body) {
    sabotage_ = Sabotage::none;
    --receive.completion.size;
  }
  complete_later(receive);
  if (!send.eager) complete_later(send);
  send.copy = std::vector<std::byte>();
}

void Network::complete_later(Transfer& transfer) {
  transfer.state = Transfer::State::matched;
  scheduler_.at(scheduler_.now() + scheduler_.any_delay(transfer.owner), [this, &transfer] {
    transfer.state = Transfer::State::complete;
    scheduler_.notify(transfer.owner);
  });
}

Network::Transfer& Network::own_transfer(Handle handle) {
  scheduler_.step();
  Transfer& transfer = transfers_.at(handle);
  if (transfer.owner != Scheduler::running() || transfer.state == Transfer::State::spent) {
    scheduler_.fail("used a handle that is spent");
  }
  return transfer;
}

std::optional<net::Completion> Network::test(Handle handle) {
  Transfer& transfer = own_transfer(handle);
  if (transfer.state != Transfer::State::complete) return std::nullopt;
  if (transfer.completion.size > transfer.into.size()) scheduler_.fail("a receive was too small");
  transfer.state = Transfer::State::spent;
  --own_port().open_handles;
  scheduler_.note_headway();
  return transfer.completion;
}

void Network::cancel(Handle handle) noexcept {
  Transfer& transfer = own_transfer(handle);
  Port& port = own_port();
  std::size_t removed = 0;
  Scheduler::backstage([&] { removed = port.receives.remove(&transfer); });
  if (removed == 0) scheduler_.fail("cancelled a send, or a receive that had been matched");
  transfer.state = Transfer::State::spent;
  --port.open_handles;
}

Duration Network::now() {
  scheduler_.step();
  return scheduler_.now();
}

void Network::seal() { own_port().sealed = true; }

void Network::check_nothing_in_flight() {
  if (own_port().open_handles != 0) scheduler_.fail("left with a transfer unfinished");
  if (own_port().inbound != 0) scheduler_.fail("left with a transfer still on its way to it");
}

}  // namespace mpsystem::testing
