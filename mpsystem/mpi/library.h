#pragma once

#include <mpi.h>

#include <string>

namespace mpsystem::mpi {

// 0 for another MPI.
#if defined(MPICH_NUMVERSION)
inline constexpr int mpich_major_version = MPICH_NUMVERSION / 10'000'000;
#else
inline constexpr int mpich_major_version = 0;
#endif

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

  // Whether finalising needs care, because this job may be talking over TCP.
  [[nodiscard]] bool finalize_may_hang(bool several_hosts) const;
  // Takes that care. Every PE must come to the destructor straight from a barrier.
  void pause_before_finalize() { pause_ = true; }

  // Call it once every PE of this host has initialised MPI.
  void unlink_shared_files() const;

 private:
  bool initialised_here_ = false;
  bool allows_helper_ = false;
  bool pause_ = false;
  std::string version_;
};

}  // namespace mpsystem::mpi
