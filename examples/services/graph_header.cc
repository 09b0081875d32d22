#include "examples/services/graph_header.h"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "examples/services/number.h"

namespace {

using Words = std::vector<std::string>;

bool is_one_of(const std::string& word, const Words& choices) {
  return std::ranges::count(choices, word) > 0;
}

}  // namespace

void GraphHeader::read_comment(std::string_view comment) {
  std::string text =
      lower_case(comment.substr(std::min(comment.find_first_not_of("\"#%"), comment.size())));
  std::ranges::replace_if(
      text, [](char each) { return each == ',' || each == ';' || each == '"'; }, ' ');
  std::istringstream stream(text);
  Words words(std::istream_iterator<std::string>(stream), {});
  const bool follows_konect_line = std::exchange(after_konect_line_, false);
  words.resize(std::max<std::size_t>(words.size(), 5));

  if (words[0] == "matrixmarket") {
    if (words[2] != "coordinate") throw std::runtime_error("only a coordinate matrix lists edges");
    sizes_follow = true;
    directed = words[4] == "general";
  } else if (comment.find('%') <= 1 && is_one_of(words[0], {"sym", "asym", "bip"})) {
    if (words[1] == "dynamic")
      throw std::runtime_error("a dynamic graph's lines also remove edges");
    bipartite = words[0] == "bip";
    directed = words[0] == "asym";
    after_konect_line_ = true;
  } else if (follows_konect_line) {
    edge_count = parse_number(words[0]);
  } else if (words[0] == "nodes:" && words[2] == "edges:") {
    edge_count = parse_number(words[3]);
    count_is_exact = false;
  } else if (words[0] == "directed") {
    directed = true;
  } else if (words[0] == "bipartite") {
    throw std::runtime_error(
        "a bipartite graph's sides may or may not be numbered apart. If they are, make this line "
        "'% bip'; if not, delete it");
  }
}

void GraphHeader::read_sizes(const Fields& fields) {
  sizes_follow = false;
  if (filled(fields) != 3 || !parse_number(fields[0]) || !parse_number(fields[1]) ||
      !parse_number(fields[2])) {
    throw std::runtime_error("expected the numbers of rows, columns and entries");
  }
  bipartite = parse_number(fields[0]) != parse_number(fields[1]);
  directed = directed && !bipartite;
  edge_count = parse_number(fields[2]);
}
