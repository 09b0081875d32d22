// Cuts a line of a text table into its fields and its comment.
#pragma once

#include <string>
#include <string_view>
#include <vector>

using Fields = std::vector<std::string_view>;

// Where `#` or `%` begins a comment, or else the line's length.
std::size_t start_of_comment(std::string_view line);

// A semicolon, a tab, a comma or else a space. Any other comma is taken to be a decimal one.
char separator_of(std::string_view line);

// With commas or semicolons, blanks part only the first two fields: later ones may be text.
enum class Blanks { stay_in_fields, part_fields };

// Drops the blanks and quotation marks around each field. A field may be empty, unless blanks part
// it from the next. Throws std::runtime_error if a quotation mark is not closed.
void split(std::string_view line, char separator, Blanks blanks, Fields& fields);

// The number of fields, less the empty ones at the end.
std::size_t filled(const Fields& fields);

std::string lower_case(std::string_view text);
