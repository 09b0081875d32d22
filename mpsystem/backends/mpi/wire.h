#pragma once

#include "mpsystem/backends/mpi/communicator.h"
#include "mpsystem/transports/net/wire.h"

namespace mpsystem::mpi {

// The network protocol's transfers as non-blocking MPI calls. PE n is rank n - 1.
class MpiWire : public net::Wire {
 public:
  // Collective. `data` must outlive it.
  explicit MpiWire(const Communicator& data)
      : data_(data), system_(Communicator::duplicate_of(data.get())) {}

  Handle send(Pe to, net::Tag tag, Bytes bytes, net::Mode mode) override;
  Handle receive(Pe from, net::Tag tag, Buffer into) override;
  std::optional<net::Completion> test(Handle handle) override;
  void cancel(Handle handle) noexcept override;
  Duration now() override;

  // On the data communicator, these tags are free for the last steps of quit.
  static constexpr int gather_tag = 4;
  static constexpr int greeting_tag = 5;

 protected:
  // The sender of a transfer that no receive has matched.
  [[nodiscard]] std::optional<Pe> probe(net::Tag tag) const;

 private:
  [[nodiscard]] MPI_Comm communicator(net::Tag tag) const {
    return tag == net::Tag::system ? system_.get() : data_.get();
  }

  const Communicator& data_;
  Communicator system_;
};

}  // namespace mpsystem::mpi
