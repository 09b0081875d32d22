// Traffic that checks itself.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "mpsystem/loans.h"
#include "tests/harness/random.h"

namespace mpsystem::testing {

inline constexpr Opcode data_opcode = 1;
inline constexpr Opcode system_opcode = 200;
inline constexpr Opcode notice_opcode = 201;

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t mebibyte = 1024 * kibibyte;

// What a job must be made with for a Courier to work on it.
Options courier_options();

// Sends payloads that follow from their two PEs, opcode, size and place in the order. So recv can
// throw Error for any message that is damaged, repeated, out of order or comes after a lost one.
class Courier {
 public:
  static constexpr std::size_t largest = 10 * mebibyte;

  explicit Courier(MPSystem& pe) : pe_(pe) {}

  // From here on it picks at random among send, sendv and loans, and between recv and borrowing.
  // It holds some borrowed messages for a while, and checks them again when it returns them.
  void mix_ways(std::uint64_t seed) { mixer_.emplace(seed); }

  // Both spoil their buffer as soon as the backend returns.
  void send(Pe to, std::size_t size, Opcode opcode = data_opcode);
  [[nodiscard]] bool try_send(Pe to, std::size_t size, Opcode opcode = data_opcode);

  // Sends until refused, and returns how many messages were accepted.
  std::uint64_t fill(Pe to, std::size_t size, Opcode opcode = data_opcode);

  Envelope recv();
  void recv(std::uint64_t count);

  // The latest notice that recv returned.
  [[nodiscard]] const Notice& notice() const { return notice_; }

  // Whether recv has returned a notice that ends the whole job.
  [[nodiscard]] bool told_to_quit() const { return told_to_quit_; }

 private:
  // Data and system messages are in order apart, so each peer has two counts each way.
  using Counts = std::map<std::pair<Pe, bool>, std::uint64_t>;

  struct Held {
    Borrowed message;
    std::uint64_t place = 0;
  };

  bool offer(Pe to, std::size_t size, Opcode opcode, bool waits);
  bool hand_over(Pe to, Opcode opcode, Bytes payload, bool waits);
  void check(const Envelope& message, const std::byte* payload, std::uint64_t place) const;
  void hold(Held held);

  MPSystem& pe_;
  Counts sent_;
  Counts received_;
  std::vector<std::byte> outgoing_;
  std::vector<std::byte> incoming_;
  std::optional<Random> mixer_;
  std::vector<Held> held_;
  Notice notice_;
  bool told_to_quit_ = false;
};

}  // namespace mpsystem::testing
