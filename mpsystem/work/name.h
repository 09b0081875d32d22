#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace mpsystem::work {

// The name of a span. It holds no pointer, so it can lie in a log and travel.
class Name {
 public:
  static constexpr std::size_t max_size = 112;

  Name() = default;
  // Cuts a longer text between two characters.
  explicit Name(std::string_view text);

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }
  // In quotes, with escapes for all that a terminal would not show as text.
  [[nodiscard]] std::string quoted() const;

 private:
  std::uint64_t size_ = 0;
  std::array<char, max_size> bytes_{};
};

}  // namespace mpsystem::work
