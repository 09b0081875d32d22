#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpsystem::mprun {

using Words = std::vector<std::string>;

// One line of mprun's own, whatever the user's text in it holds.
std::string own_line(std::string message);

// "20 s" or "0.5 s".
std::string seconds_text(std::chrono::duration<double> time);
std::string joined(const Words& words, const std::string& separator);
// Leaves out empty parts.
Words split_at(const std::string& text, char separator);
// A pattern that ends in * stands for all names that begin so.
bool matches_any(const std::string& name, const Words& patterns);

// Digits alone.
std::optional<unsigned> parse_count(std::string_view text, unsigned least, unsigned most);

// Honours quotes and backslashes as a shell does, and expands nothing. `option` is for a Refusal.
Words split_words(const std::string& text, const std::string& option);
std::string shell_word(const std::string& word);

}  // namespace mpsystem::mprun
