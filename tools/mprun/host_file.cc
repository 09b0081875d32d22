#include "tools/mprun/host_file.h"

#include <arpa/inet.h>
#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include "tools/mprun/refusal.h"
#include "tools/mprun/scanning.h"

namespace mpsystem::mprun {
namespace {

constexpr std::size_t max_file_size = 1 << 20;
constexpr std::size_t max_quoted = 60;
constexpr std::string_view blanks = " \t\v\f";
constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

// Empty if there is none. One that began with a dash would be an option to ssh.
std::string take_name(std::string_view& text) {
  if (text.starts_with('-') || text.starts_with('.')) return {};
  return std::string(take_all_of(text, name_letters));
}

// In its shortest spelling. Empty if there is none.
std::string take_ipv6_address(std::string_view& text) {
  std::string_view rest = text;
  const bool bracketed = skip(rest, "[");
  const std::string given(take_all_of(rest, "0123456789abcdefABCDEF:."));
  const std::string zone = skip(rest, "%") ? "%" + take_name(rest) : "";
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> shortest{};
  if (zone == "%" || (bracketed && !skip(rest, "]")) ||
      inet_pton(AF_INET6, given.c_str(), &address) != 1 ||
      inet_ntop(AF_INET6, &address, shortest.data(), shortest.size()) == nullptr) {
    return {};
  }
  text = rest;
  return shortest.data() + zone;
}

bool skip_word(std::string_view& text, std::string_view word) {
  take_all_of(text, blanks);
  const bool found = skip(text, word);
  take_all_of(text, blanks);
  return found;
}

// Throws Refusal, without the line's place.
Host parse_line(const std::string_view line) {
  const auto require = [line](bool condition) {
    if (condition) return;
    throw Refusal("expected [USER@]HOST, then :N or slots=N, and max_slots=N, not '" +
                  std::string(line.substr(0, max_quoted)) + "'");
  };
  std::string_view rest = line.substr(line.find_first_not_of(blanks));
  const auto take_count = [&](unsigned& into) {
    const std::string_view text = take_all_of(rest, digits);
    require(into == 0 && !text.empty());
    into = parse_count(text, 1, max_pes).value_or(0);
    if (into != 0) return;
    throw Refusal("slots must be from 1 to " + std::to_string(max_pes) + ", not '" +
                  std::string(text.substr(0, max_quoted)) + "'");
  };

  Host host;
  if (rest.find('@') != std::string_view::npos) {
    host.user = take_name(rest);
    require(!host.user.empty() && skip(rest, "@"));
  }
  host.name = take_ipv6_address(rest);
  if (host.name.empty()) host.name = take_name(rest);
  require(!host.name.empty());
  if (skip_word(rest, ":")) take_count(host.slots);
  for (take_all_of(rest, blanks); !rest.empty(); take_all_of(rest, blanks)) {
    const std::string key = lower_case(take_name(rest));
    require(skip_word(rest, "="));
    if (key == "user") {
      require(host.user.empty());
      host.user = take_name(rest);
      require(!host.user.empty());
    } else {
      require(key == "slots" || key == "max_slots" || key == "max-slots");
      take_count(key == "slots" ? host.slots : host.max_slots);
    }
  }
  if (host.slots == 0) host.slots = std::max(host.max_slots, 1U);
  if (host.max_slots != 0 && host.max_slots < host.slots) throw Refusal("max_slots is below slots");
  return host;
}

void add_repeat(Host& host, const Host& repeat) {
  if (repeat.user != host.user) throw Refusal("an earlier line has another user for " + host.name);
  const auto sum = [](unsigned one, unsigned other) { return std::min(one + other, 1U << 30); };
  host.slots = sum(host.slots, repeat.slots);
  const bool limited = host.max_slots != 0 && repeat.max_slots != 0;
  host.max_slots = limited ? sum(host.max_slots, repeat.max_slots) : 0;
}

}  // namespace

std::vector<Host> parse_host_file(std::string_view text, const std::string& path) {
  const auto refuse = [&](const std::string& cause) { throw Refusal(path + ": " + cause); };
  if (text.size() > max_file_size) refuse("larger than 1 MiB");
  skip(text, "\xEF\xBB\xBF");

  std::vector<Host> hosts;
  std::map<std::string, std::size_t> places;  // by name in lower case
  for (unsigned number = 1, named = 0; !text.empty(); ++number) {
    std::string_view line = take(text, text.find_first_of("\r\n"));
    skip(text, "\r");
    skip(text, "\n");
    const std::string place = "line " + std::to_string(number) + ": ";
    if (line.find('\0') != std::string_view::npos) {
      refuse(place + "a zero byte; save the file as UTF-8, not UTF-16");
    }
    line = line.substr(0, line.find('#'));
    if (line.find_first_not_of(blanks) == std::string_view::npos) continue;
    if (++named > max_pes) refuse("more than " + std::to_string(max_pes) + " lines name a host");
    try {
      const Host host = parse_line(line);
      const auto [known, is_new] = places.emplace(lower_case(host.name), hosts.size());
      is_new ? hosts.push_back(host) : add_repeat(hosts[known->second], host);
    } catch (const Refusal& refusal) {
      refuse(place + refusal.what());
    }
  }
  if (hosts.empty()) refuse("names no host");
  return hosts;
}

std::vector<Host> read_host_file(const std::string& path) {
  std::string text(max_file_size + 1, '\0');
  std::ifstream file(path);
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) throw Refusal("cannot read the host file '" + path + "'");
  text.resize(static_cast<std::size_t>(file.gcount()));
  return parse_host_file(text, path);
}

}  // namespace mpsystem::mprun
