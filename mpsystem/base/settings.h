// Every MPSYSTEM_* variable is read here. docs/settings.md lists them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mpsystem/options.h"

namespace mpsystem {

// The backends for processes that need no registering.
enum class BuiltIn : std::uint8_t { hybrid, mpi, local, tcp };
std::optional<BuiltIn> built_in_named(std::string_view name);

struct Settings {
  std::string backend = "hybrid";
  Duration quit_timeout = std::chrono::seconds(30);
  int main_rank = 0;
  bool has_main_rank = false;  // it is not merely the default
  std::optional<Pe> expected_pes;
  std::optional<std::size_t> ring_size;
  std::optional<std::size_t> direct_size;    // 0 means never
  std::optional<std::size_t> backlog_limit;  // 0 means none
  bool progress = true;
  bool stats = false;
  std::string trace;  // a path; empty when off
  std::size_t trace_memory = std::size_t{8} << 20;
  bool eden_malloc = true;

  // The first bad value, if any. It is not thrown at once: a PE that left before joining the job
  // would leave the others waiting for it.
  std::string problem;
  std::vector<std::string> unknown_names;
  // If a launcher started others beside this process, the problem with its being a job by itself.
  std::string siblings;

  // Reads `variables`, which are NAME=VALUE and end with a null. Options win over them.
  static Settings read(const Options& options, const char* const* variables);
  // Reads the environment.
  static Settings read(const Options& options);

  // The first reason why this PE cannot be in a job of `pe_count`, or nothing. `size_hint` explains
  // a size that the launcher did not intend. A job that is part of what that started has none.
  [[nodiscard]] std::string problem_in(Pe pe_count,
                                       const std::optional<std::string>& size_hint) const;

  // What every PE must agree on, as lines of NAME=VALUE.
  [[nodiscard]] std::string shared() const;
  // Names the first setting that differs from another PE's shared(), or returns nothing.
  [[nodiscard]] std::string difference_from(const std::string& other) const;

  // Once in a process, however many jobs it runs.
  void warn_of_unknown_names(Pe pe) const;
};

}  // namespace mpsystem
