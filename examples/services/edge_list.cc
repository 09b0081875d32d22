#include "examples/services/edge_list.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "examples/services/graph_header.h"
#include "examples/services/number.h"

namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view separators = " \t,;";
constexpr std::size_t most_columns = 4;

// What a spreadsheet puts in a cell that it cannot work out or show: #N/A, #REF!, #NAME?, ####.
bool starts_with_error_value(std::string_view text) {
  const std::string_view cell = text.substr(0, text.find_first_of(" \t,;\""));
  if (!cell.starts_with('#') || cell.size() < 3) return false;
  if (cell.find_first_not_of('#') == std::string_view::npos) {
    return text.find_first_of(",;\t") == cell.size() &&
           text.find_first_of("0123456789") == cell.size() + 1;
  }
  const auto is_lower = [](unsigned char each) { return std::islower(each) != 0; };
  return std::ranges::none_of(cell, is_lower) &&
         (cell == "#NV" || cell.starts_with("#N/") || cell.ends_with('!') || cell.ends_with('?'));
}

std::size_t start_of_comment(std::string_view line) {
  std::size_t start = line.find_first_of("#%");
  while (start != std::string_view::npos && starts_with_error_value(line.substr(start))) {
    start = line.find_first_of("#%", line.find_first_of(separators, start));
  }
  return std::min(start, line.size());
}

void split_fields(std::string_view line, std::vector<std::string_view>& fields) {
  fields.clear();
  for (std::size_t start = line.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = line.find_first_of(separators, start);
    std::string_view field = line.substr(start, end - start);
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"')) {
      field = field.substr(1, field.size() - 2);
    }
    if (!field.empty() && field != "\"") fields.push_back(field);
    start = line.find_first_not_of(separators, end);
  }
}

bool is_word(std::string_view field) {
  return std::isalpha(static_cast<unsigned char>(field.front())) != 0 || field.front() == '"';
}

class EdgeReader {
 public:
  explicit EdgeReader(std::string path) : path_(std::move(path)) {}

  std::optional<Edge> read_line(std::string_view line) try {
    if (++line_number_ == 1 && line.starts_with(byte_order_mark)) {
      line.remove_prefix(byte_order_mark.size());
    }
    if (line.find('\0') != std::string_view::npos) fail("not plain text: compressed, or UTF-16?");
    const std::size_t comment = start_of_comment(line);
    split_fields(line.substr(0, comment), fields_);
    if (fields_.empty()) {
      if (edges_ == 0 && comment < line.size()) header_.read_comment(line.substr(comment));
    } else if (header_.sizes_follow) {
      header_.read_sizes(fields_);
    } else if (edges_ == 0 && header_.names == 0 && std::ranges::count_if(fields_, is_word) >= 2 &&
               is_word(fields_[0])) {
      header_.read_column_names(fields_);
    } else {
      return read_edge();
    }
    return std::nullopt;
  } catch (const std::runtime_error& fault) {
    fail(path_ + ":" + std::to_string(line_number_) + ": " + fault.what());
  }

  [[nodiscard]] std::vector<std::string> finish() const {
    std::vector<std::string> remarks;
    if (header_.directed)
      remarks.push_back(path_ + ": the graph is directed, but each edge is followed both ways");
    if (header_.edge_count.value_or(edges_) != edges_) {
      remarks.push_back(path_ + ": the header counts " + std::to_string(*header_.edge_count) +
                        " edges, but there are " + std::to_string(edges_));
      if (header_.count_is_exact) fail(remarks.back());
    }
    return remarks;
  }

 private:
  Edge read_edge() {
    // A data frame saved with its row numbers has no name for them.
    if (columns_ == 0 && header_.names != 0 && fields_.size() > header_.names) {
      fail("found " + std::to_string(fields_.size()) + " columns under " +
           std::to_string(header_.names) + " names");
    }
    const std::size_t least = std::max(header_.from_column, header_.to_column) + 1;
    if (columns_ == 0 && fields_.size() <= std::max(most_columns, header_.names))
      columns_ = fields_.size();
    if (fields_.size() < least || fields_.size() != columns_) {
      fail("expected " + std::to_string(std::max(columns_, least)) + " columns, found " +
           std::to_string(fields_.size()));
    }
    ++edges_;
    return {.from = vertex(fields_[header_.from_column]),
            .to = vertex(fields_[header_.to_column]) + (header_.bipartite ? second_side : 0)};
  }

  [[nodiscard]] Vertex vertex(std::string_view field) const {
    const auto number = parse_number(field);
    if (!number || (header_.bipartite && *number >= second_side)) {
      fail("'" + std::string(field.substr(0, 40)) + "' is not a vertex number");
    }
    return *number;
  }

  [[noreturn]] static void fail(const std::string& cause) { throw std::runtime_error(cause); }

  std::string path_;
  GraphHeader header_;
  std::vector<std::string_view> fields_;
  std::size_t line_number_ = 0;
  std::size_t columns_ = 0;
  std::uint64_t edges_ = 0;
};

}  // namespace

std::vector<std::string> read_edge_list(const std::string& path,
                                        const std::function<void(Edge)>& take) {
  std::ifstream file(path);
  EdgeReader reader(path);
  for (std::string text; std::getline(file, text);) {
    // A carriage return ends a line too, with or without a line feed after it.
    for (std::size_t start = 0; start == 0 || start < text.size();) {
      const std::size_t end = std::min(text.find('\r', start), text.size());
      const auto edge = reader.read_line(std::string_view(text).substr(start, end - start));
      if (edge) take(*edge);
      start = end + 1;
    }
  }
  if (!file.eof()) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  return reader.finish();
}
