#include "examples/services/fields.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_blank(char each) { return each == ' ' || each == '\t'; }

// The first character from `start` on that is wanted and is not within quotation marks.
std::size_t find_unquoted(std::string_view line, std::size_t start, auto wanted) {
  for (; start < line.size() && !wanted(line[start]); ++start) {
    if (line[start] != '"') continue;
    if (const std::size_t close = line.find('"', start + 1); close != none) start = close;
  }
  return start;
}

// What a spreadsheet puts in a cell that it cannot work out or show: #N/A, #REF!, #NAME?, ####.
bool starts_with_error_value(std::string_view text) {
  const std::string_view cell = text.substr(0, text.find_first_of(" \t,;\""));
  if (!cell.starts_with('#') || cell.size() < 3) return false;
  if (cell.find_first_not_of('#') == none) {
    return text.find_first_of(",;\t") == cell.size() &&
           text.find_first_of("0123456789") == cell.size() + 1;
  }
  const auto is_lower = [](unsigned char each) { return std::islower(each) != 0; };
  return std::ranges::none_of(cell, is_lower) &&
         (cell == "#NV" || cell.starts_with("#N/") || cell.ends_with('!') || cell.ends_with('?'));
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view unquoted(std::string_view field) {
  if (!field.starts_with('"')) return field;
  if (field.find('"', 1) == none) {
    throw std::runtime_error("a quotation mark is not closed on its line");
  }
  return field.ends_with('"') ? trimmed(field.substr(1, field.size() - 2)) : field;
}

// Calls `take` with each piece of `text`, of which there is at least one.
void for_each_piece(std::string_view text, auto parts, auto take) {
  for (std::size_t start = 0, end = 0; end < text.size() || start == 0; start = end + 1) {
    end = find_unquoted(text, start, parts);
    take(trimmed(text.substr(start, end - start)));
  }
}

auto is(char wanted) {
  return [wanted](char each) { return each == wanted; };
}

}  // namespace

std::size_t start_of_comment(std::string_view line) {
  // A spreadsheet quotes a comment that has a comma in it.
  if ((line.starts_with("\"#") || line.starts_with("\"%")) &&
      !starts_with_error_value(line.substr(1))) {
    return 0;
  }
  const auto is_mark = [](char each) { return each == '#' || each == '%'; };
  std::size_t start = find_unquoted(line, 0, is_mark);
  while (starts_with_error_value(line.substr(start))) {
    start = find_unquoted(line, std::min(line.find_first_not_of('#', start), line.size()), is_mark);
  }
  return start;
}

char separator_of(std::string_view line) {
  line = trimmed(line);
  const auto has = [&](char each) {
    return line.find(each) != none && find_unquoted(line, 0, is(each)) < line.size();
  };
  if (has(';')) return ';';
  if (!has(',')) return has('\t') ? '\t' : ' ';
  if (has('\t') && line.find(",\t") == none && line.find("\t,") == none) return '\t';
  if (!has(' ')) return ',';
  // As in `1 2 0,5`.
  std::size_t numbers = 0;
  for_each_piece(line.substr(0, line.find(',')), is_blank, [&](std::string_view piece) {
    if (!piece.empty() && piece.find_first_not_of("-0123456789") == none) ++numbers;
  });
  return numbers > 2 ? ' ' : ',';
}

void split(std::string_view line, char separator, Blanks blanks, Fields& fields) {
  fields.clear();
  const auto add_words = [&](std::string_view text) {
    for_each_piece(text, is_blank, [&](std::string_view word) {
      if (!word.empty()) fields.push_back(unquoted(word));
    });
  };
  if (separator == ' ' || (separator == '\t' && blanks == Blanks::part_fields)) {
    return add_words(line);
  }
  for_each_piece(line, is(separator), [&](std::string_view field) {
    if (blanks == Blanks::part_fields && fields.size() < 2 && !field.empty())
      return add_words(field);
    fields.push_back(unquoted(field));
  });
}

std::size_t filled(const Fields& fields) {
  std::size_t count = fields.size();
  while (count > 0 && fields[count - 1].empty()) --count;
  return count;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(),
                         [](unsigned char each) { return std::tolower(each); });
  return lower;
}
