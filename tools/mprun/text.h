#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpsystem::mprun {

using Words = std::vector<std::string>;

// One line of mprun's own, whatever the user's text in it holds.
std::string own_line(std::string message);

// Digits alone.
std::optional<unsigned> parse_count(std::string_view text, unsigned least, unsigned most);

// Honours quotes and backslashes as a shell does, and expands nothing. `option` is for a Refusal.
Words split_words(const std::string& text, const std::string& option);
std::string shell_word(const std::string& word);

}  // namespace mpsystem::mprun
