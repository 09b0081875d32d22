#pragma once

#include <cstddef>

#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::os {

// Zeroed memory with no name in any file system. The kernel frees it when its last user ends,
// however that happens.
FileDescriptor make_memory_file();
void resize(const FileDescriptor& file, std::size_t size);
std::size_t size_of(const FileDescriptor& file);

class Mapping {
 public:
  // It outlives the descriptor.
  static Mapping shared(const FileDescriptor& file, std::size_t size);
  static Mapping anonymous(std::size_t size);
  // A child made by fork finds zeros in it, from Linux 4.14 on.
  static Mapping wiped_on_fork(std::size_t size);

  Mapping() = default;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  Mapping(std::size_t size, int flags, int file);

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace mpsystem::os
