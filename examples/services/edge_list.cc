#include "examples/services/edge_list.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "examples/services/fields.h"
#include "examples/services/graph_header.h"
#include "examples/services/number.h"
#include "examples/services/vertex_columns.h"

namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_word(std::string_view field) {
  return !field.empty() && field.find_first_not_of("0123456789+-.#") == 0;
}

class EdgeReader {
 public:
  EdgeReader(std::string path, std::string_view columns) : path_(std::move(path)) {
    split(columns, ',', Blanks::stay_in_fields, fields_);
    choice_ = names_in(fields_);
  }

  std::optional<Edge> read_line(std::string_view line) try {
    if (++line_number_ == 1 && line.starts_with(byte_order_mark)) {
      line.remove_prefix(byte_order_mark.size());
    }
    if (line.find('\0') != std::string_view::npos) fail("not plain text: compressed, or UTF-16?");
    if (line_number_ == 1 && read_separator(line)) return std::nullopt;
    const std::size_t comment = start_of_comment(line);
    const std::string_view text = line.substr(0, comment);
    if (edges_ == 0 && !header_.sizes_follow && read_heading(text)) return std::nullopt;
    split_row(text);
    if (filled(fields_) == 0) {
      if (edges_ == 0 && comment < line.size()) header_.read_comment(line.substr(comment));
    } else if (header_.sizes_follow) {
      header_.read_sizes(fields_);
    } else {
      return read_edge();
    }
    return std::nullopt;
  } catch (const std::runtime_error& fault) {
    fail(at(line_number_) + fault.what());
  }

  std::vector<std::string> finish() {
    if (header_.directed)
      remarks_.push_back(path_ + ": the graph is directed, but each edge is followed both ways");
    if (header_.edge_count.value_or(edges_) != edges_) {
      remarks_.push_back(path_ + ": the header counts " + std::to_string(*header_.edge_count) +
                         " edges, but there are " + std::to_string(edges_));
      if (header_.count_is_exact) fail(remarks_.back());
    }
    return remarks_;
  }

 private:
  // The line that names the columns, as far as is known.
  struct Heading {
    Names names;
    std::size_t line = 0;
    std::size_t fields = 0;
    char separator = 0;
  };

  // Excel's `sep=;`.
  bool read_separator(std::string_view line) {
    if (line.starts_with('"')) line.remove_prefix(1);
    if (line.size() > 4 && lower_case(line.substr(0, 4)) == "sep=") separator_ = line[4];
    return separator_ != 0;
  }

  // Whether the line is a title or names the columns.
  bool read_heading(std::string_view text) {
    const char separator = separator_ != 0 ? separator_ : separator_of(text);
    split(text, separator, Blanks::stay_in_fields, fields_);
    if (separator == '\t') {  // several may serve to line the names up
      fields_.erase(std::remove(fields_.begin() + 1, fields_.end(), ""), fields_.end());
    }
    if (!is_text()) return false;
    Heading next{names_in(fields_), line_number_, fields_.size(), separator};
    const bool is_one_field = std::ranges::count(next.names, "") + 1 == std::ssize(next.names);
    // Below the names come edges, even if their vertices are words. But `Roads from A to B` is
    // prose.
    const bool is_row =
        next.names.size() == heading_.names.size() && separator == heading_.separator;
    const bool is_below_names =
        names_vertices(heading_.names) && (heading_.separator != ' ' || is_one_field);
    if ((is_row || is_below_names) && !names_vertices(next.names)) return false;

    if (heading_.line != 0) leave_out_heading();
    heading_ = std::move(next);
    if (is_one_field) leave_out_heading();
    return true;
  }

  void leave_out_heading() {
    remarks_.push_back(at(std::exchange(heading_, {}).line) + "left out, as a title");
  }

  [[nodiscard]] bool is_text() const {
    const auto first = std::ranges::find_if(fields_, [](auto field) { return !field.empty(); });
    if (first == fields_.end() || !is_word(*first)) return false;
    const auto numbers =
        std::ranges::count_if(fields_, [](auto field) { return parse_number(field).has_value(); });
    const auto words = std::ranges::count_if(fields_, is_word);
    // `Node 1 Node 2` is a header, but `ann,bob,1,2` is an edge if --columns says so.
    return numbers == 0 ||
           (words >= 2 && (numbers == 1 || (choice_.empty() && heading_.line == 0)));
  }

  // Where the file has shown its separator, a field may have blanks in it.
  void split_row(std::string_view text) {
    if (separator_ != 0) return split(text, separator_, Blanks::stay_in_fields, fields_);
    if (heading_.line != 0) {
      split(text, heading_.separator, Blanks::stay_in_fields, fields_);
      if (fields_.size() == heading_.fields && heading_.separator != ' ') return;
    }
    split(text, separator_of(text), choice_.empty() ? Blanks::part_fields : Blanks::stay_in_fields,
          fields_);
  }

  Edge read_edge() {
    if (edges_ == 0) read_first_edge();
    if (starts_empty_ && !fields_[0].empty()) {
      fail(
          "the first row begins with an empty field; if it is a header, name its columns in words");
    }
    const std::size_t least = std::max(columns_.from, columns_.to) + 1;
    if (fields_.size() < least || (fields_.size() != width_ && filled(fields_) != filled_width_)) {
      fail("expected " + std::to_string(std::max(filled_width_, least)) + " columns, found " +
           std::to_string(filled(fields_)));
    }
    const Edge edge{.from = vertex(fields_[columns_.from]),
                    .to = vertex(fields_[columns_.to]) + (header_.bipartite ? second_side : 0)};
    ++edges_;
    return edge;
  }

  void read_first_edge() {
    columns_ = vertex_columns(heading_.names, fields_, choice_);
    width_ = fields_.size();
    filled_width_ = filled(fields_);
    const Names& names = heading_.names;
    starts_empty_ = names.empty() && fields_[0].empty();
    if (choice_.empty() && !names.empty() && names[0].empty() && !names_vertices(names)) {
      remarks_.push_back(path_ + ": column 1 is left out, as it has no name");
    }
  }

  [[nodiscard]] Vertex vertex(std::string_view field) const {
    const auto number = parse_number(field);
    if (!number || (header_.bipartite && *number >= second_side)) {
      fail("'" + std::string(field.substr(0, 40)) + "' is not a vertex number" +
           (edges_ == 0 ? std::string("; # marks a title, and ") + how_to_choose : ""));
    }
    return *number;
  }

  [[nodiscard]] std::string at(std::size_t line) const {
    return path_ + ":" + std::to_string(line) + ": ";
  }

  [[noreturn]] static void fail(const std::string& cause) { throw std::runtime_error(cause); }

  std::string path_;
  Names choice_;
  char separator_ = 0;
  GraphHeader header_;
  Heading heading_;
  VertexColumns columns_;
  // Of the first edge.
  std::size_t width_ = 0;
  std::size_t filled_width_ = 0;
  bool starts_empty_ = false;

  Fields fields_;
  std::size_t line_number_ = 0;
  std::uint64_t edges_ = 0;
  std::vector<std::string> remarks_;
};

}  // namespace

std::vector<std::string> read_edge_list(const std::string& path, const std::string& columns,
                                        const std::function<void(Edge)>& take) {
  std::ifstream file(path);
  EdgeReader reader(path, columns);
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
