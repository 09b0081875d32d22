#include "mpsystem/observe/span_ring.h"

#include <algorithm>
#include <string>

namespace mpsystem::observe {
namespace {

struct Text {
  static constexpr std::size_t capacity = sizeof(Span) - sizeof(Span::Kind);

  Span::Kind kind = Span::Kind::text;
  std::array<char, capacity> bytes{};
};
static_assert(sizeof(Text) == sizeof(Span) && offsetof(Span, kind) == 0);

template <typename Cell>
void write_cell(std::byte* ring, Totals& totals, const Cell& cell) {
  std::memcpy(ring + totals.cells_written % totals.cell_count * sizeof cell, &cell, sizeof cell);
  publish(totals.cells_written, totals.cells_written + 1);
}

template <typename Cell>
Cell read_cell(Bytes ring, const Totals& totals, std::uint64_t index) {
  Cell cell;
  std::memcpy(&cell, &ring[index % totals.cell_count * sizeof cell], sizeof cell);
  return cell;
}

}  // namespace

void write_span(std::byte* ring, Totals& totals, Span span, std::string_view name) {
  if (totals.cell_count == 0) return;
  ++totals.spans_begun;
  if (span.is_named()) span.size = static_cast<std::uint32_t>(name.size());
  while (!name.empty()) {
    Text text;
    name.remove_prefix(name.copy(text.bytes.data(), text.bytes.size()));
    write_cell(ring, totals, text);
  }
  write_cell(ring, totals, span);
}

std::size_t used_bytes(const Totals& totals) {
  return std::min(totals.cells_written, totals.cell_count) * sizeof(Span);
}

void for_each_span(Bytes ring, const Totals& totals,
                   const std::function<void(const Span&, std::string_view name)>& visit) {
  if (ring.size() < used_bytes(totals)) return;
  // The oldest cell of a full ring may have been half overwritten when the PE was killed.
  const std::uint64_t oldest =
      has_wrapped(totals) ? totals.cells_written - totals.cell_count + 1 : 0;
  std::string text;
  for (std::uint64_t index = oldest; index < totals.cells_written; ++index) {
    const auto span = read_cell<Span>(ring, totals, index);
    if (span.kind == Span::Kind::text) {
      text.append(read_cell<Text>(ring, totals, index).bytes.data(), Text::capacity);
      continue;
    }
    const std::size_t size = span.is_named() ? span.size : 0;
    const std::size_t padded = (size + Text::capacity - 1) / Text::capacity * Text::capacity;
    // There is less if the name's start is gone, and more after a write that was cut short.
    if (padded <= text.size())
      visit(span, std::string_view(text).substr(text.size() - padded, size));
    text.clear();
  }
}

}  // namespace mpsystem::observe
