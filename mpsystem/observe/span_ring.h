// A PE's latest spans, in cells of one size. A named span follows the cells that hold its name.
// Totals::cells_written says where the ring stands, and is all that a write publishes.
#pragma once

#include <functional>
#include <string_view>

#include "mpsystem/observe/records.h"

namespace mpsystem::observe {

// Does nothing if the ring has no cells.
void write_span(std::byte* ring, Totals& totals, Span span, std::string_view name = {});

// The part of the ring that has been written to.
std::size_t used_bytes(const Totals& totals);

[[nodiscard]] inline bool has_wrapped(const Totals& totals) {
  return totals.cell_count != 0 && totals.cells_written >= totals.cell_count;
}

// Oldest first. The name is empty unless the span is a named one.
void for_each_span(Bytes ring, const Totals& totals,
                   const std::function<void(const Span&, std::string_view name)>& visit);

}  // namespace mpsystem::observe
