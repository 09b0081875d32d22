#include "examples/services/edge_list.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "examples/services/number.h"

namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view separators = " \t,;";
constexpr std::size_t most_columns = 4;

void split_fields(std::string_view line, std::vector<std::string_view>& fields) {
  fields.clear();
  line = line.substr(0, line.find_first_of("#%"));
  for (std::size_t start = line.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = line.find_first_of(separators, start);
    std::string_view field = line.substr(start, end - start);
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"')) {
      field = field.substr(1, field.size() - 2);
    }
    if (!field.empty()) fields.push_back(field);
    start = line.find_first_not_of(separators, end);
  }
}

bool is_word(std::string_view field) {
  return std::isalpha(static_cast<unsigned char>(field.front())) != 0 || field.front() == '"';
}

class EdgeReader {
 public:
  explicit EdgeReader(std::string path) : path_(std::move(path)) {}

  std::optional<Edge> read_line(std::string_view line) {
    if (++line_number_ == 1 && line.starts_with(byte_order_mark)) {
      line.remove_prefix(byte_order_mark.size());
    }
    if (line.find('\0') != std::string_view::npos) fail("not plain text: compressed, or UTF-16?");
    // Network Repository writes this banner with one percent sign.
    if (line.starts_with("%%MatrixMarket") || line.starts_with("%MatrixMarket")) {
      size_line_follows_ = true;
    }
    split_fields(line, fields_);
    if (fields_.empty() || std::exchange(size_line_follows_, false)) return std::nullopt;
    if (std::exchange(at_first_row_, false) && std::ranges::count_if(fields_, is_word) >= 2 &&
        is_word(fields_[0])) {
      names_ = fields_.size();
      return std::nullopt;
    }

    // A data frame saved with its row numbers has no name for them.
    if (columns_ == 0 && names_ != 0 && fields_.size() > names_) {
      fail("found " + std::to_string(fields_.size()) + " columns under " + std::to_string(names_) +
           " names");
    }
    if (columns_ == 0 && fields_.size() <= most_columns) columns_ = fields_.size();
    if (fields_.size() < 2 || fields_.size() != columns_) {
      fail("expected " + std::to_string(std::max<std::size_t>(columns_, 2)) + " columns, found " +
           std::to_string(fields_.size()));
    }
    return Edge{.from = vertex(fields_[0]), .to = vertex(fields_[1])};
  }

 private:
  [[nodiscard]] Vertex vertex(std::string_view field) const {
    const auto number = parse_number(field);
    if (!number) fail("'" + std::string(field.substr(0, 40)) + "' is not a vertex number");
    return *number;
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(path_ + ":" + std::to_string(line_number_) + ": " + cause);
  }

  std::string path_;
  std::vector<std::string_view> fields_;
  std::size_t line_number_ = 0;
  std::size_t names_ = 0;
  std::size_t columns_ = 0;
  bool at_first_row_ = true;
  bool size_line_follows_ = false;
};

}  // namespace

void read_edge_list(const std::string& path, const std::function<void(Edge)>& take) {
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
}
