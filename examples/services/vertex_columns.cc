#include "examples/services/vertex_columns.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "examples/services/number.h"

namespace {

using Stems = std::vector<std::string_view>;

const Stems from_stems = {"from", "source", "src"};
const Stems to_stems = {"to", "target", "dst", "dest", "destination"};
const Stems other_stems = {"weight", "time", "timestamp", "rating", "index"};
const Stems row_number_names = {"id", "edge_id", "edge", "row", "no", "unnamed:_0"};
constexpr std::size_t most_unnamed_columns = 4;

[[noreturn]] void in_doubt(const std::string& cause) {
  throw std::runtime_error(cause + "; " + how_to_choose);
}

// What follows the stem, if the name is like one of these: `_id` for `source_id`.
std::optional<std::string_view> ending(std::string_view name, const Stems& stems) {
  for (const std::string_view stem : stems) {
    if (!name.starts_with(stem)) continue;
    const std::string_view rest = name.substr(stem.size());
    if (rest.empty() || rest == "id" || rest.starts_with('_') || rest.starts_with("node")) {
      return rest;
    }
  }
  return std::nullopt;
}

auto is_like(const Stems& stems) {
  return [&stems](const std::string& name) { return ending(name, stems).has_value(); };
}

std::size_t column_like(const Names& header, const Stems& stems) {
  const auto first = std::ranges::find_if(header, is_like(stems));
  const std::string_view rest = *ending(*first, stems);
  const bool is_plain = rest.empty() || rest == "id" || rest == "_id";
  if (!is_plain && std::ranges::count_if(header, is_like(stems)) > 1) {
    in_doubt("several columns are named like '" + first->substr(0, first->size() - rest.size()) +
             "'");
  }
  return static_cast<std::size_t>(first - header.begin());
}

std::size_t chosen_column(const Names& header, std::size_t width, const std::string& name) {
  if (const auto number = parse_number(name)) {
    if (*number >= 1 && *number <= width) return *number - 1;
    throw std::runtime_error("--columns takes numbers from 1 to " + std::to_string(width));
  }
  const auto count = std::ranges::count(header, name);
  if (count == 0) in_doubt("no column is named '" + name + "'");
  if (count > 1) in_doubt("several columns are named '" + name + "'");
  return static_cast<std::size_t>(std::ranges::find(header, name) - header.begin());
}

// The first two that are not empty.
VertexColumns first_two(const auto& cells) {
  const auto next = [&](std::size_t column) {
    while (column < cells.size() && cells[column].empty()) ++column;
    return column;
  };
  return {.from = next(0), .to = next(next(0) + 1)};
}

VertexColumns evident_columns(const Names& header, const Fields& first_edge) {
  if (header.empty()) {
    if (filled(first_edge) - first_two(first_edge).from > most_unnamed_columns) {
      in_doubt("found " + std::to_string(filled(first_edge)) + " columns and no names");
    }
    return first_two(first_edge);
  }
  if (names_vertices(header)) {
    return {.from = column_like(header, from_stems), .to = column_like(header, to_stems)};
  }
  const VertexColumns columns = first_two(header);
  if (ending(header[columns.from], other_stems) || ending(header[columns.to], other_stems) ||
      (filled(first_edge) > columns.to + 1 &&
       std::ranges::count(row_number_names, header[columns.from]) > 0)) {
    in_doubt("the first two columns are not vertices, by their names");
  }
  return columns;
}

}  // namespace

Names names_in(const Fields& fields) {
  Names names;
  for (std::size_t column = 0; column < filled(fields); ++column) {
    std::ranges::replace_if(
        names.emplace_back(lower_case(fields[column])),
        [](char each) { return each == ' ' || each == '.' || each == '-'; }, '_');
  }
  return names;
}

bool names_vertices(const Names& names) {
  return std::ranges::any_of(names, is_like(from_stems)) &&
         std::ranges::any_of(names, is_like(to_stems));
}

VertexColumns vertex_columns(const Names& header, const Fields& first_edge, const Names& choice) {
  const bool needs_names = choice.empty() || !std::ranges::all_of(choice, [](const auto& name) {
                             return parse_number(name).has_value();
                           });
  const auto refuse_misfit = [&](bool misfit) {
    if (!misfit || !needs_names || header.empty()) return;
    throw std::runtime_error(
        "found " + std::to_string(filled(first_edge)) + " columns under " +
        std::to_string(header.size()) +
        " names; begin a title with #, or give --columns FROM,TO the columns' numbers, from 1");
  };
  // R gives its row names no name, but any other name may be the one that is missing.
  refuse_misfit(filled(first_edge) > header.size());

  if (!choice.empty() && choice.size() != 2) in_doubt("expected two different columns");
  const VertexColumns columns =
      choice.empty() ? evident_columns(header, first_edge)
                     : VertexColumns{.from = chosen_column(header, first_edge.size(), choice[0]),
                                     .to = chosen_column(header, first_edge.size(), choice[1])};
  if (columns.from == columns.to) in_doubt("expected two different columns");
  // Names of several words, apart by spaces, are out of step with their columns.
  refuse_misfit(first_edge.size() < header.size() && std::max(columns.from, columns.to) > 1);
  return columns;
}
