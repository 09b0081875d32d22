#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace mpsystem::mprun {

using Words = std::vector<std::string>;

// What can be seen to be wrong before the job starts.
struct Refusal : std::runtime_error {
  explicit Refusal(const std::string& cause, int exit_status = 2)
      : std::runtime_error(cause), status(exit_status) {}

  int status;
};

inline constexpr int cannot_execute = 126;
inline constexpr int cannot_find = 127;

// One line of mprun's own, whatever the user's text in it holds.
std::string own_line(std::string message);

std::string lower_case(std::string_view text);
// Digits alone.
std::optional<unsigned> parse_count(std::string_view text, unsigned least, unsigned most);

// Honours quotes and backslashes as a shell does, and expands nothing. `option` is for a Refusal.
Words split_words(const std::string& text, const std::string& option);
std::string shell_word(const std::string& word);

}  // namespace mpsystem::mprun
