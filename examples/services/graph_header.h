#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "examples/services/fields.h"

// What the lines before the first edge say about a graph. Each function throws std::runtime_error
// if they say something that cannot be honoured.
struct GraphHeader {
  void read_comment(std::string_view comment);
  // The line that follows a Matrix Market banner.
  void read_sizes(const Fields& fields);

  bool bipartite = false;
  bool directed = false;
  bool sizes_follow = false;
  std::optional<std::uint64_t> edge_count;
  bool count_is_exact = true;  // SNAP counts some edges once and lists them twice

 private:
  bool after_konect_line_ = false;
};
