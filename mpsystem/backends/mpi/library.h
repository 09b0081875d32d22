#pragma once

#include <mpi.h>

#include <string>

#include "mpsystem/backends/mpi/implementation.h"

namespace mpsystem::mpi {

// The MPI library's lifetime. It finalises MPI only if it initialised it.
class Library {
 public:
  // With `main_thread_only`, any thread level will do.
  explicit Library(bool main_thread_only);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  // Why no thread may call MPI while the program is outside the job's calls. Empty if one may.
  [[nodiscard]] const std::string& bars_helper() const { return bars_helper_; }

  [[nodiscard]] const Implementation& implementation() const { return implementation_; }
  [[nodiscard]] bool initialised_here() const { return initialised_here_; }

 private:
  // Returns the thread level that it asked for.
  int initialise(int& level);

  Implementation implementation_ = Implementation::loaded();
  bool initialised_here_ = false;
  std::string bars_helper_;
};

}  // namespace mpsystem::mpi
