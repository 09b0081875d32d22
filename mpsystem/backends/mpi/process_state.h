// What loading and initialising MPI change in a process, and its undoing. docs/runtimes.md lists
// what stays.
#pragma once

#include <array>
#include <csignal>
#include <cstdio>
#include <set>
#include <string>

namespace mpsystem::mpi {

// Make one before MPI_Init, and restore it after.
class ProcessState {
 public:
  ProcessState();

  // It also keeps MPI's descriptors from this process's children.
  void restore() const;

 private:
  struct Buffering {
    std::FILE* stream;
    std::size_t size;  // 0 until the program has used the stream or given it a buffer
    bool by_line;
  };

  std::array<struct sigaction, NSIG> dispositions_{};
  std::array<Buffering, 2> buffering_;
  std::set<std::string> variables_;  // their names
  std::set<int> descriptors_;
};

}  // namespace mpsystem::mpi
