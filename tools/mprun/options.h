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
  Words launcher;  // empty for the default
  Environment settings;
  std::map<Pe, Words> tools;  // from --wrap
  Duration timeout{};         // zero for none
  Duration grace = std::chrono::seconds(30);
  Duration host_timeout = std::chrono::seconds(20);  // zero for none
  bool survive = false;
  unsigned restarts = 0;
  bool plaintext = false;
  bool eden = false;
  bool tag_output = false;
  bool dry_run = false;
};

// What --version prints, without the end of the line.
std::string version_line();

// Throws Refusal.
Options parse_options(const Words& arguments);

}  // namespace mpsystem::mprun
