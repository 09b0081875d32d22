// Host files, in the forms of MPICH and of Open MPI.
#pragma once

#include <string>
#include <vector>

namespace mpsystem::mprun {

inline constexpr unsigned max_pes = 65536;

struct Host {
  std::string name;  // or an address
  unsigned slots = 0;
  unsigned max_slots = 0;  // 0 for no limit
  std::string user{};      // empty for the login's default

  [[nodiscard]] bool is_ipv6() const { return name.find(':') != std::string::npos; }
  [[nodiscard]] bool is_plain() const { return user.empty() && !is_ipv6(); }
  // As ssh takes it.
  [[nodiscard]] std::string login() const { return user.empty() ? name : user + "@" + name; }
  bool operator==(const Host&) const = default;
};

// In order of first mention. Both throw Refusal, which names `path`.
std::vector<Host> parse_host_file(std::string_view text, const std::string& path);
std::vector<Host> read_host_file(const std::string& path);

}  // namespace mpsystem::mprun
