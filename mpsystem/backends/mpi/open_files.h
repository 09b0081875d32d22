// The open files that MPI takes.
#pragma once

#include <set>
#include <string>

namespace mpsystem::mpi {

// None where /proc is missing.
std::set<int> open_files();

// Whether any but these is a connection from this host to itself. UCX makes those wherever it finds
// that it may not use cma, for whatever reason.
bool has_tcp_within_host(const std::set<int>& except);

// Raises the limit on open files, if connecting to so many PEs would take much of it. Returns why
// they may not fit, or nothing.
std::string reserve_files(int tcp_peers);

}  // namespace mpsystem::mpi
