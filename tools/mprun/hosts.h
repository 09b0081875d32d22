// Where the PEs run: host files, and the allocations of schedulers.
#pragma once

#include <optional>
#include <string>
#include <vector>
#include "tools/mprun/environment.h"

namespace mpsystem::mprun {

inline constexpr unsigned max_pes = 65536;

struct Host {
  std::string name;
  unsigned slots = 0;

  bool operator==(const Host&) const = default;
};

// In order of first mention. Both throw Refusal, which names `path`.
std::vector<Host> parse_host_file(std::string_view text, const std::string& path);
std::vector<Host> read_host_file(const std::string& path);

// Goes by names and addresses alone, and asks no name server.
bool is_this_host(const std::string& name);

// Whether mpirun will find hosts in the environment.
bool has_scheduler(const Environment& environment);

// The tasks on each node of a Slurm allocation. Empty outside one.
std::vector<unsigned> slurm_tasks(const Environment& environment);

}  // namespace mpsystem::mprun
