#pragma once

#include <string>
#include <vector>

#include "mpsystem/types.h"

namespace mpsystem::launcher {

// What mprun tells a process about its place in a job of the tcp backend, or one that survives.
struct Seat {
  int rank = 0;
  int size = 1;
  int main_rank = 0;
  std::uint32_t host = 0;
  Duration host_timeout{};  // zero for none
  bool plaintext = false;
  bool is_private = true;  // the job is on one machine, so it listens on one address
  // Under --survive. Its host has so many PEs, and `slot` of them have lower numbers.
  std::uint32_t incarnation = 0;
  std::uint32_t slots = 1;
  std::uint32_t slot = 0;
  std::vector<std::string> addresses{};  // of its host, the likeliest first

  [[nodiscard]] std::string text() const;
  static Seat parse(const std::string& text);
};

// For words with no blank in them.
std::string as_words(const std::vector<std::string>& words);
std::vector<std::string> words_in(const std::string& text);

}  // namespace mpsystem::launcher
