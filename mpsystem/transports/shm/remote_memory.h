// Reading and writing another PE's private memory, where the kernel allows it.
#pragma once

#include <cstdint>
#include <optional>

#include "mpsystem/os/memory.h"
#include "mpsystem/transport.h"

namespace mpsystem::shm {

// Lies in shared memory. In another PID namespace the number may be a stranger's, which the token
// shows.
struct Identity {
  std::int64_t process;
  std::uint64_t token;
  std::uint64_t token_address;  // in that process

  void take_from_this_process();
};

// Lets a process shut a peer's write out of its memory, even if that peer is stopped halfway. One
// system call writes a flag, the guard's second page, the data and another flag, in that order, and
// stops at the first fault.
class WriteGuard {
 public:
  // Returns the address to give the writer, or 0 if there can be no guard. No earlier write may
  // still be to come.
  std::uint64_t admit();
  // Afterwards a write that has not begun never reaches the data.
  void shut();

  [[nodiscard]] bool write_begun() const;
  [[nodiscard]] bool write_done() const;

 private:
  os::Mapping pages_;
  bool shut_ = false;
};

class RemoteMemory {
 public:
  explicit RemoteMemory(const Identity& owner) : published_(owner) {}

  // The first call finds out, without risk to this process. A later denial turns it to no.
  bool reachable();

  // These need reachable, and return whether they copied everything.
  bool read(Buffer into, std::uint64_t address);
  bool fetch(const Exposure& bytes, std::byte* into);
  bool write(Bytes from, std::uint64_t address, std::uint64_t guard);

 private:
  bool copied(long result, std::size_t size);

  const Identity& published_;
  Identity owner_{};  // as first read, since a later life publishes its own
  std::optional<bool> reachable_;
};

}  // namespace mpsystem::shm
