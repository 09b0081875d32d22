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
  // With `main_thread_only`, any thread level will do.
  explicit Library(bool main_thread_only);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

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
  bool pause_ = false;
  std::string version_;
};

}  // namespace mpsystem::mpi
