#pragma once

#include <mpi.h>

#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "mpsystem/types.h"

namespace mpsystem::mpi {

// A private communicator whose errors are returned, with the collectives that starting needs. They
// nap while they wait: MPI's own spin, which is slow where PEs outnumber cores.
class Communicator {
 public:
  static Communicator duplicate_of(MPI_Comm original);

  Communicator(Communicator&& other) noexcept;
  Communicator& operator=(Communicator&& other) noexcept;
  ~Communicator();

  [[nodiscard]] MPI_Comm get() const { return handle_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] Pe pe() const { return static_cast<Pe>(rank_) + 1; }

  // The same processes, with `rank` moved to the front.
  [[nodiscard]] Communicator led_by(int rank) const;
  // The lowest rank on this process's host.
  [[nodiscard]] int host_leader() const;

  void barrier() const;
  [[nodiscard]] std::string broadcast(std::string text, int root) const;

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] std::vector<T> all_gather(const T& own) const {
    std::vector<T> all(static_cast<std::size_t>(size_));
    all_gather_into(std::as_bytes(std::span(&own, 1)), all.data(), {});
    return all;
  }
  // As HostMemory::AllGather.
  void all_gather_into(Bytes own, void* all, const std::function<void()>& meanwhile) const;

  struct Complaint {
    int rank = 0;
    std::string text;  // empty if nobody had one
  };
  // Gives every rank the complaint of the lowest rank that has one, so that all fail together.
  [[nodiscard]] Complaint first_complaint(const std::string& own) const;

  void await(const char* call, int code, MPI_Request& request) const;

 private:
  explicit Communicator(MPI_Comm owned);
  [[nodiscard]] int minimum(int own) const;

  MPI_Comm handle_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

// Throws unless MPI is running and a job can be made of `communicator`.
void check_embeddable(MPI_Comm communicator);

}  // namespace mpsystem::mpi
