#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the lines before the first edge say about a graph. Each function throws std::runtime_error
// if they say something that cannot be honoured.
struct GraphHeader {
  void read_comment(std::string_view comment);
  // The line that follows a Matrix Market banner.
  void read_sizes(const std::vector<std::string_view>& fields);
  void read_column_names(const std::vector<std::string_view>& fields);

  bool bipartite = false;
  bool directed = false;
  bool sizes_follow = false;
  std::optional<std::uint64_t> edge_count;
  bool count_is_exact = true;  // SNAP counts some edges once and lists them twice
  std::size_t names = 0;
  std::size_t from_column = 0;
  std::size_t to_column = 1;

 private:
  bool after_konect_line_ = false;
};
