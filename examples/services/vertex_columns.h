// Decides which two columns of an edge list hold the vertices.
#pragma once

#include <string>
#include <vector>

#include "examples/services/fields.h"

using Names = std::vector<std::string>;

// From 0.
struct VertexColumns {
  std::size_t from = 0;
  std::size_t to = 1;
};

inline constexpr const char* how_to_choose =
    "--columns FROM,TO chooses the vertices' columns, by name or by number from 1";

// So that `Source ID` and `source_id` are the same.
Names names_in(const Fields& fields);

// Whether there are names like `from` and `to`.
bool names_vertices(const Names& names);

// `choice` has what --columns gave, if anything. Throws std::runtime_error rather than guess.
VertexColumns vertex_columns(const Names& header, const Fields& first_edge, const Names& choice);
