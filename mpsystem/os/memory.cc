#include "mpsystem/os/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace mpsystem::os {

FileDescriptor make_memory_file() {
  return FileDescriptor(checked(memfd_create("mpsystem", MFD_CLOEXEC), "memfd_create"));
}

void resize(const FileDescriptor& file, std::size_t size) {
  // Past this limit ftruncate does not fail: it kills.
  rlimit limit{};
  checked(getrlimit(RLIMIT_FSIZE, &limit), "getrlimit");
  if (size > limit.rlim_cur) throw_errno("the file size limit (ulimit -f)", EFBIG);
  checked(uninterrupted([&] { return ftruncate(file.get(), static_cast<off_t>(size)); }),
          "ftruncate");
}

std::size_t size_of(const FileDescriptor& file) {
  struct stat status{};
  checked(fstat(file.get(), &status), "fstat");
  return static_cast<std::size_t>(status.st_size);
}

Mapping Mapping::shared(const FileDescriptor& file, std::size_t size) {
  return {size, MAP_SHARED, file.get()};
}

Mapping Mapping::anonymous(std::size_t size) {
  return {size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1};
}

Mapping Mapping::wiped_on_fork(std::size_t size) {
  Mapping memory = anonymous(size);
  if (madvise(memory.data(), size, MADV_WIPEONFORK) != 0 && errno != EINVAL) throw_errno("madvise");
  return memory;
}

Mapping::Mapping(std::size_t size, int flags, int file) : size_(size) {
  void* const address = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (address == MAP_FAILED) throw_errno("mmap");
  data_ = static_cast<std::byte*>(address);
}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);  // it cannot fail on a whole mapping
}

}  // namespace mpsystem::os
