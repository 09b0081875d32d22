#include "mpsystem/work/name.h"

#include <algorithm>
#include <bit>

namespace mpsystem::work {
namespace {

constexpr std::size_t longest_character = 4;

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

// The size of the first character, or 0 if that is a control character or is not UTF-8.
std::size_t printable_prefix(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(first));
  if (size == 0) return first >= ' ' && first <= '~' ? 1 : 0;
  if (size == 1 || size > std::min(longest_character, text.size())) return 0;
  unsigned code = first & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if (!continues_character(byte)) return 0;
    code = code << 6 | static_cast<unsigned>(byte & 0x3f);
  }
  constexpr std::array least_by_size = {0U, 0U, 0xa0U, 0x800U, 0x10000U};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= least_by_size[size] && code <= 0x10ffff && !is_surrogate ? size : 0;
}

}  // namespace

Name::Name(std::string_view text) : size_(std::min(text.size(), max_size)) {
  while (size_ < text.size() && size_ > max_size - longest_character + 1 &&
         continues_character(text[size_])) {
    --size_;
  }
  text.copy(bytes_.data(), size_);
}

std::string Name::quoted() const {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown = "\"";
  for (std::string_view rest = text(); !rest.empty();) {
    const std::size_t size = printable_prefix(rest);
    const auto first = static_cast<unsigned char>(rest.front());
    if (first == '"' || first == '\\') shown += '\\';
    if (size == 0) shown += {'\\', 'x', digits[first / 16], digits[first % 16]};
    shown += rest.substr(0, size);
    rest.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return shown + '"';
}

}  // namespace mpsystem::work
