#include "tools/mprun/text.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "mpsystem/base/text.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {

std::string own_line(std::string message) {
  std::ranges::replace_if(message, [](unsigned char each) { return std::iscntrl(each); }, '?');
  return "mprun: " + message + "\n";
}

std::string seconds_text(std::chrono::duration<double> time) {
  std::ostringstream text;
  text << time.count() << " s";
  return text.str();
}

std::string joined(const Words& words, const std::string& separator) {
  std::string text;
  for (const std::string& word : words) text.append(text.empty() ? "" : separator).append(word);
  return text;
}

Words split_at(const std::string& text, char separator) {
  Words parts;
  std::istringstream rest(text);
  for (std::string part; std::getline(rest, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

bool matches_any(const std::string& name, const Words& patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

std::optional<unsigned> parse_count(std::string_view text, unsigned least, unsigned most) {
  const std::optional<unsigned> count = number_in<unsigned>(text);
  if (!count || *count < least || *count > most) return {};
  return count;
}

Words split_words(const std::string& text, const std::string& option) {
  Words words;
  bool in_word = false;
  char quote = '\0';
  for (auto each = text.begin(); each != text.end(); ++each) {
    if (quote == '\0' && std::isspace(static_cast<unsigned char>(*each)) != 0) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (quote != '\0' ? *each == quote : *each == '\'' || *each == '"') {
      quote = quote == '\0' ? *each : '\0';
    } else {
      if (quote == '\0' && *each == '\\' && each + 1 != text.end()) ++each;
      words.back() += *each;
    }
  }
  if (quote != '\0') throw Refusal(option + " has an unmatched quote: " + text);
  return words;
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char each) {
    return std::isalnum(each) != 0 ||
           std::string_view("_./:,=@+-").find(static_cast<char>(each)) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char each : word) quoted += each == '\'' ? R"('\'')" : std::string(1, each);
  return quoted + "'";
}

}  // namespace mpsystem::mprun
