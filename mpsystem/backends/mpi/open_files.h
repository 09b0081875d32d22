// The open files that MPI takes.
#pragma once

#include <cstddef>
#include <set>

namespace mpsystem::mpi {

// Whether any but these is a connection from this host to itself. UCX makes those wherever it finds
// that it may not use cma, for whatever reason.
bool has_tcp_within_host(const std::set<int>& except);

inline constexpr std::size_t files_per_tcp_peer = 4;

}  // namespace mpsystem::mpi
