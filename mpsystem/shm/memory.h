#pragma once

#include <cstddef>
#include <cstdint>

namespace mpsystem::shm {

// A mapping of zeroed memory that has no name in any file system. The kernel frees it when its
// last user ends, however that happens. Failures throw std::system_error.
class Memory {
 public:
  // Lets another process of the same user and host map it, while the creator keeps it open.
  struct Handle {
    std::int64_t process = 0;
    std::int64_t descriptor = 0;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
  };

  static Memory create(std::size_t size);
  static Memory open(const Handle& handle, std::size_t size);
  // For threads of this process.
  static Memory anonymous(std::size_t size);

  Memory() = default;
  Memory(Memory&& other) noexcept;
  Memory& operator=(Memory&& other) noexcept;
  ~Memory();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] Handle handle() const;
  // No other process can open it after this.
  void close_handle();

 private:
  void map(std::size_t size, int flags);

  int descriptor_ = -1;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace mpsystem::shm
