#include "tests/survival/postman.h"

#include <cstring>
#include <stdexcept>

#include "mpsystem/peers.h"

namespace mpsystem::testing {
namespace {

constexpr std::size_t most_kept = 3;

template <typename T>
T read(Bytes bytes) {
  T value;
  require(bytes.size() >= sizeof value, "a message is too short");
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

std::byte filling(std::uint64_t key, std::size_t place) {
  return static_cast<std::byte>(key + place + (place >> 8U) + (place >> 16U));
}

}  // namespace

void require(bool promise_is_kept, const char* otherwise) {
  if (!promise_is_kept) throw std::logic_error(otherwise);
}

Postman::Postman(MPSystem& job, Random random, std::size_t longest)
    : job_(job),
      random_(random),
      longest_(longest),
      peers_(job.pe_count() + 1),
      outgoing_(sizeof(Header) + longest),
      incoming_(outgoing_.size() + max_system_message_size) {
  peers_[job.this_pe()].standing.incarnation = job.info().incarnation;
}

void Postman::write(Buffer into, Pe to, Lane lane, std::uint32_t round, std::uint32_t hops) {
  const Header header{job_.info().incarnation,
                      standing_of(to).incarnation,
                      round,
                      hops,
                      peers_[to].sent[lane]++,
                      into.size(),
                      digests_.size() - 1,
                      digests_.back()};
  std::memcpy(into.data(), &header, sizeof header);
  const std::uint64_t key = header.serial + 31 * header.senders_life;
  for (std::size_t place = sizeof header; place < into.size(); ++place) {
    into[place] = filling(key, place);
  }
  ++balances_[round];
}

Postman::Header Postman::check_intact(Bytes message) {
  const auto header = read<Header>(message);
  const std::uint64_t key = header.serial + 31 * header.senders_life;
  std::byte damage{};
  for (std::size_t place = sizeof header; place < message.size(); ++place) {
    damage |= message[place] ^ filling(key, place);
  }
  require(header.size == message.size() && damage == std::byte{}, "a message is damaged");
  return header;
}

void Postman::post(Pe to, std::uint32_t round, std::uint32_t hops) {
  Loan& lent = peers_[to].loan;
  if (lent && random_.one_in(2)) {
    const std::size_t size = lent.buffer().size();
    write(lent.buffer(), to, Lane::data, round, hops);
    return lent.send(data, size);
  }
  const Lane lane = random_.one_in(4) ? Lane::system : Lane::data;
  const std::size_t most = lane == Lane::system ? std::min<std::size_t>(longest_, 900) : longest_;
  const Buffer message(outgoing_.data(), sizeof(Header) + random_.up_to(most));
  write(message, to, lane, round, hops);
  const Opcode opcode = lane == Lane::system ? urgent : data;
  if (random_.one_in(2) || !job_.try_send(to, opcode, message)) job_.send(to, opcode, message);
  if (!lent && random_.one_in(3)) lent = loan(job_, to, sizeof(Header) + random_.up_to(longest_));
}

Borrowed Postman::serve() {
  const std::optional<Envelope> next = job_.probe();
  if (next && next->opcode == data && random_.one_in(2)) {
    const Envelope envelope = job_.recv(incoming_);
    if (envelope.opcode < first_free_opcode) hear(envelope, incoming_);
    return {};  // or it is the notice that ends the job, which will be repeated
  }
  Borrowed message = borrow(job_);
  if (message.envelope().opcode >= first_free_opcode) return message;
  hear(message.envelope(), message.payload());
  if (message.envelope().opcode != data) return {};
  kept_.push_back(std::move(message));
  for (; kept_.size() > most_kept; kept_.pop_front()) check_intact(kept_.front().payload());
  return {};
}

void Postman::hear(const Envelope& envelope, Bytes payload) {
  if (envelope.opcode == peer_event) return hear_of(envelope.sender, read<PeerEvent>(payload));
  const Header header = check_intact(payload.first(envelope.size));
  Peer& sender = peers_[envelope.sender];
  require(sender.standing.is_up && header.senders_life == sender.standing.incarnation,
          "a message has come before its sender's return, or after its loss");
  require(header.receivers_life == job_.info().incarnation, "a message was for another life");
  require(header.serial == sender.received[envelope.opcode == urgent ? Lane::system : Lane::data]++,
          "a message is missing, or out of order");
  const bool have_heard_the_same = header.senders_life == 0 && header.receivers_life == 0;
  require(!have_heard_the_same || header.events >= digests_.size() ||
              digests_[header.events] == header.digest,
          "two PEs have had their events in different orders");
  --balances_[header.round];
  if (header.hops > 0) post(envelope.sender, header.round, header.hops - 1);
}

void Postman::hear_of(Pe pe, const PeerEvent& event) {
  Peer& peer = peers_[pe];
  const Standing was = peer.standing;
  const Standing now{event.incarnation, event.state == PeerEvent::State::back};
  // The first event may sum up what came before this life.
  const bool follows = was.is_up ? !now.is_up && now.incarnation == was.incarnation
                                 : now.incarnation == was.incarnation + 1;
  require(follows || (was.is_in_first_life() && !now.is_in_first_life()),
          "an event is out of turn");
  require(pe != main_pe && pe != job_.this_pe(), "an event is about the wrong PE");
  require(is_up(job_, pe) == now.is_up, "is_up disagrees with the events");
  peer.standing = now;
  peer.sent = peer.received = {};
  digests_.push_back(
      Random(digests_.back()).split(pe * 1000 + 2 * now.incarnation + now.is_up).next());
}

}  // namespace mpsystem::testing
