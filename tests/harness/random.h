#pragma once

#include <bit>
#include <cstdint>

namespace mpsystem::testing {

// SplitMix64. Unlike the distributions of <random>, it makes a seed mean the same everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // An independent generator, such as one for each PE.
  [[nodiscard]] Random split(std::uint64_t key) const {
    return Random(Random(state_).next() ^ Random(~key).next());
  }

  template <typename Number>
  Number below(Number limit) {
    return static_cast<Number>(next() % static_cast<std::uint64_t>(limit));
  }

  bool one_in(unsigned odds) { return below(odds) == 0; }

  // From 0 to `most`, with every order of magnitude about as likely as any other.
  std::uint64_t up_to(std::uint64_t most) {
    const auto shift = below(std::bit_width(most) + 1);
    return below((most >> shift) + 1);
  }

 private:
  std::uint64_t state_;
};

}  // namespace mpsystem::testing
