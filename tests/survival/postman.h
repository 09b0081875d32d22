#pragma once

#include <deque>
#include <map>

#include "mpsystem/base/life.h"
#include "mpsystem/loans.h"
#include "tests/harness/random.h"

namespace mpsystem::testing {

// Sends and receives in every way, in a job that survives, and checks each message and event
// against the promises. It throws std::logic_error when one is broken.
class Postman {
 public:
  static constexpr Opcode data = 1;
  static constexpr Opcode urgent = 2;
  static constexpr Opcode peer_event = 3;
  static constexpr Opcode first_free_opcode = 4;

  static Options options() { return {.system_opcodes = {urgent}, .peer_opcode = peer_event}; }

  Postman(MPSystem& job, Random random, std::size_t longest);

  // It goes to and fro `hops` times more.
  void post(Pe to, std::uint32_t round, std::uint32_t hops);
  // Waits for a message, and returns it if it is not its own.
  Borrowed serve();

  [[nodiscard]] const Standing& standing_of(Pe pe) const { return peers_[pe].standing; }
  // Sent, less received.
  [[nodiscard]] std::int64_t balance_of(std::uint32_t round) { return balances_[round]; }

 private:
  struct Header {
    std::uint32_t senders_life, receivers_life, round, hops;
    std::uint64_t serial, size;
    std::uint64_t events, digest;  // of those that the sender has received
  };

  struct Peer {
    Standing standing;
    PerLane<std::uint64_t> sent;
    PerLane<std::uint64_t> received;
    Loan loan;  // taken for an earlier message, perhaps for an earlier life
  };

  void write(Buffer into, Pe to, Lane lane, std::uint32_t round, std::uint32_t hops);
  static Header check_intact(Bytes message);
  void hear(const Envelope& envelope, Bytes payload);
  void hear_of(Pe pe, const PeerEvent& event);

  MPSystem& job_;
  Random random_;
  std::size_t longest_;
  std::vector<Peer> peers_;  // by PE number
  std::map<std::uint32_t, std::int64_t> balances_;
  std::vector<std::uint64_t> digests_{0};  // after each event
  std::vector<std::byte> outgoing_;
  std::vector<std::byte> incoming_;
  std::deque<Borrowed> kept_;
};

void require(bool promise_is_kept, const char* otherwise);

}  // namespace mpsystem::testing
