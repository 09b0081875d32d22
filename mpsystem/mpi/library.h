#pragma once

#include <mpi.h>

#include <string>

namespace mpsystem::mpi {

// The MPI library's lifetime. It finalises MPI only if it initialised it.
class Library {
 public:
  // With `main_thread_only`, any thread level will do. `thread_level` is the one to ask for.
  Library(bool main_thread_only, int thread_level);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  // Whether a thread may call MPI while the program is outside the job's calls.
  [[nodiscard]] bool allows_helper() const { return allows_helper_; }

  // The first line of MPI's description of itself.
  [[nodiscard]] const std::string& version() const { return version_; }

  [[nodiscard]] bool initialised_here() const { return initialised_here_; }

 private:
  bool initialised_here_ = false;
  bool allows_helper_ = false;
  std::string version_;
};

}  // namespace mpsystem::mpi
