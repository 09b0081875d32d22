// What the command line says.
#pragma once

#include <map>
#include <optional>
#include <string>
#include "mpsystem/types.h"
#include "tools/mprun/environment.h"

namespace mpsystem::mprun {

inline constexpr Pe all_pes = 0;

struct Options {
  std::string answer;  // to --help or --version, after which nothing is run
  Words program;       // with its arguments
  std::optional<Pe> pe_count;
  std::string host_file;
  Words for_mpirun;
  Environment settings;
  std::map<Pe, Words> tools;  // from --wrap
  std::optional<Duration> timeout;
  bool eden = false;
  bool tag_output = false;
  bool dry_run = false;
};

// Throws Refusal.
Options parse_options(const Words& arguments);

}  // namespace mpsystem::mprun
