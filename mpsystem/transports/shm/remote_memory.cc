#include "mpsystem/transports/shm/remote_memory.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <system_error>

#include "mpsystem/base/assert.h"
#include "mpsystem/os/seccomp.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::shm {
namespace {

// Places in a guard's first page.
constexpr std::size_t begun_flag = 0;
constexpr std::size_t done_flag = 1;

std::size_t page_size() { return static_cast<std::size_t>(getpagesize()); }

iovec own(const void* data, std::size_t size) { return {const_cast<void*>(data), size}; }
iovec remote(std::uint64_t address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

std::atomic_ref<std::byte> flag(const os::Mapping& pages, std::size_t place) {
  return std::atomic_ref(pages.data()[place]);
}

}  // namespace

void Identity::take_from_this_process() {
  process = getpid();
  token_address = reinterpret_cast<std::uintptr_t>(&token);
  token = token_address ^ static_cast<std::uint64_t>(clock_now().count());
}

std::uint64_t WriteGuard::admit() {
  try {
    if (pages_.data() == nullptr) {
      os::Mapping pages = os::Mapping::anonymous(2 * page_size());
      // This makes the second page a mapping of its own. Splitting one in shut could fail.
      if (madvise(pages.data() + page_size(), page_size(), MADV_DONTDUMP) != 0) return 0;
      pages_ = std::move(pages);
    }
  } catch (const std::system_error&) {
    return 0;
  }
  if (shut_ && mprotect(pages_.data() + page_size(), page_size(), PROT_READ | PROT_WRITE) != 0) {
    return 0;
  }
  shut_ = false;
  for (const std::size_t place : {begun_flag, done_flag}) {
    flag(pages_, place).store({}, std::memory_order_relaxed);
  }
  return reinterpret_cast<std::uintptr_t>(pages_.data());
}

// The kernel looks up each page under the lock that mprotect takes. So a write that got past the
// second page had set its first flag before this returns.
void WriteGuard::shut() {
  const int result = mprotect(pages_.data() + page_size(), page_size(), PROT_NONE);
  MPSYSTEM_ASSERT(result == 0);
  shut_ = true;
}

bool WriteGuard::write_begun() const { return flag(pages_, begun_flag).load() != std::byte{}; }
bool WriteGuard::write_done() const { return flag(pages_, done_flag).load() != std::byte{}; }

bool RemoteMemory::reachable() {
  thread_local const bool safe = os::filter_allows_process_vm();  // filters belong to threads
  if (!safe) return false;
  if (!reachable_) {
    owner_ = published_;
    std::uint64_t token = 0;
    reachable_ = owner_.process != 0 &&
                 read(std::as_writable_bytes(std::span(&token, 1)), owner_.token_address) &&
                 token == owner_.token;
  }
  return *reachable_;
}

bool RemoteMemory::read(Buffer into, std::uint64_t address) {
  const iovec ours = own(into.data(), into.size());
  const iovec theirs = remote(address, into.size());
  return copied(process_vm_readv(static_cast<pid_t>(owner_.process), &ours, 1, &theirs, 1, 0),
                into.size());
}

// The owner clears the mark before it lets the bytes change. As in write, the kernel keeps the
// order.
bool RemoteMemory::fetch(const Exposure& bytes, std::byte* into) {
  std::uint64_t mark = 0;
  const std::array ours{own(into, bytes.size), own(&mark, sizeof mark)};
  const std::array theirs{remote(bytes.address, bytes.size),
                          remote(bytes.mark_address, sizeof mark)};
  return copied(process_vm_readv(static_cast<pid_t>(owner_.process), ours.data(), ours.size(),
                                 theirs.data(), theirs.size(), 0),
                bytes.size + sizeof mark) &&
         mark == bytes.mark;
}

// The kernel copies the pieces in turn and unpins each before the next, which orders the flags
// round the payload.
bool RemoteMemory::write(Bytes from, std::uint64_t address, std::uint64_t guard) {
  static constexpr std::array<char, 2> ones{1, 1};
  const std::array ours{own(ones.data(), 2), own(from.data(), from.size()), own(ones.data(), 1)};
  const std::array theirs{remote(guard + begun_flag, 1), remote(guard + page_size(), 1),
                          remote(address, from.size()), remote(guard + done_flag, 1)};
  return copied(process_vm_writev(static_cast<pid_t>(owner_.process), ours.data(), ours.size(),
                                  theirs.data(), theirs.size(), 0),
                from.size() + 3);
}

bool RemoteMemory::copied(long result, std::size_t size) {
  if (result < 0 && errno != EFAULT) reachable_ = false;  // a fault is the buffer's alone
  return result == static_cast<long>(size);
}

}  // namespace mpsystem::shm
