#include "mpsystem/shm/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace mpsystem::shm {
namespace {

[[noreturn]] void throw_errno(const std::string& what, int error = errno) {
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace

Memory Memory::create(std::size_t size) {
  // Past this limit ftruncate does not fail: it kills.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0) throw_errno("getrlimit");
  if (size > limit.rlim_cur) throw_errno("the file size limit (ulimit -f)", EFBIG);

  Memory memory;
  memory.descriptor_ = memfd_create("mpsystem", MFD_CLOEXEC);
  if (memory.descriptor_ < 0) throw_errno("memfd_create");
  while (ftruncate(memory.descriptor_, static_cast<off_t>(size)) != 0) {
    if (errno != EINTR) throw_errno("ftruncate");
  }
  memory.map(size, MAP_SHARED);
  return memory;
}

Memory Memory::open(const Handle& handle, std::size_t size) {
  const std::string path =
      "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.descriptor);
  // In another PID namespace, the same path may lead to a stranger's file.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw_errno(path);
  if (status.st_dev != handle.device || status.st_ino != handle.inode) throw_errno(path, ESRCH);

  Memory memory;
  memory.descriptor_ = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (memory.descriptor_ < 0) throw_errno(path);
  memory.map(size, MAP_SHARED);
  return memory;
}

Memory Memory::anonymous(std::size_t size) {
  Memory memory;
  memory.map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
  return memory;
}

Memory::Memory(Memory&& other) noexcept { *this = std::move(other); }

Memory& Memory::operator=(Memory&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

// Neither munmap nor close can fail on what this class made.
Memory::~Memory() {
  close_handle();
  if (data_ != nullptr) munmap(data_, size_);
}

void Memory::close_handle() {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
}

Memory::Handle Memory::handle() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw_errno("fstat");
  return {getpid(), descriptor_, status.st_dev, status.st_ino};
}

void Memory::map(std::size_t size, int flags) {
  void* const address = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor_, 0);
  if (address == MAP_FAILED) throw_errno("mmap");
  data_ = static_cast<std::byte*>(address);
  size_ = size;
}

}  // namespace mpsystem::shm
