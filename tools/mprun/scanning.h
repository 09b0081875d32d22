// Each of these takes something from the front of a text.
#pragma once

#include "mpsystem/base/text.h"
#include "tools/mprun/text.h"

namespace mpsystem::mprun {

inline constexpr std::string_view digits = "0123456789";

inline std::string_view take(std::string_view& text, std::size_t count) {
  const std::string_view front = text.substr(0, count);
  text.remove_prefix(front.size());
  return front;
}

inline std::string_view take_all_of(std::string_view& text, std::string_view letters) {
  return take(text, text.find_first_not_of(letters));
}

// `word` is in lower case, and the text may be in either.
inline bool skip(std::string_view& text, std::string_view word) {
  const bool found = lower_case(text.substr(0, word.size())) == word;
  if (found) text.remove_prefix(word.size());
  return found;
}

}  // namespace mpsystem::mprun
