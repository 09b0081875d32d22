#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

// All of `text` as a decimal number, if it is one.
inline std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return number;
}
