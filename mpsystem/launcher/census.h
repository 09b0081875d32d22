// What mprun and the PEs of a job that survives say to each other. Each is a value, to or from the
// rank `judge`, so a PE gets mprun's words and the other PEs' values in the order in which mprun
// dealt with them.
#pragma once

#include <string>
#include <string_view>

#include "mpsystem/base/life.h"

namespace mpsystem::launcher::census {

inline constexpr int judge = -1;

// A value's first byte.
enum class Word : char {
  // From a PE.
  enlist = 'e',  // its port, a blank, and its charter
  refuse = 'f',  // it cannot be in the job
  close = 'c',   // from the main PE: no more lives may join. Every PE then gets this word too
  // From mprun.
  roster = 'r',  // a line for each PE's life, then the main PE's charter. It comes first
  news = 'n',    // one life
};

inline std::string say(Word word, std::string_view rest = {}) {
  return static_cast<char>(word) + std::string(rest);
}

// With the end of the line.
std::string line_of(const Life& life);
// Takes one off the front.
Life take_life(std::string_view& lines);

}  // namespace mpsystem::launcher::census
