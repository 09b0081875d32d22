// These ignore the locale, which is the program's to set.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace mpsystem {

// Of ASCII's letters alone.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& each : lower) {
    if (each >= 'A' && each <= 'Z') each = static_cast<char>(each - 'A' + 'a');
  }
  return lower;
}

// If the whole text is one.
template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace mpsystem
