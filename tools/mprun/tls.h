// TLS 1.3 between mprun and the agents of other hosts. Each process makes a key for the job, which
// never leaves it. The other end knows that key by its fingerprint, which is no secret.
#pragma once

#include <openssl/types.h>
#include <memory>
#include <span>
#include <string>
#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::mprun {

class Identity {
 public:
  // Throws std::runtime_error.
  Identity();

  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }

 private:
  friend class Tls;

  std::shared_ptr<SSL_CTX> context_;
  std::string fingerprint_;
};

// Over a socket that does not block, and that it does not own. SIGPIPE must be blocked.
// The handshake shows only that the peer holds some key: check peer() before trusting it.
class Tls {
 public:
  enum class Role : bool { client, server };

  Tls(const Identity& identity, const os::FileDescriptor& socket, Role role);

  // These answer as system calls do, with EAGAIN if they would have to wait.
  ssize_t shake_hands();
  ssize_t send(std::string_view bytes);
  // `into` must hold a record, 16 KiB, so that nothing is kept back from the event loop.
  ssize_t receive(std::span<char> into);

  // Whether the last call waits to write rather than to read.
  [[nodiscard]] bool wants_room() const;
  // Its fingerprint. Empty until the handshake is over.
  [[nodiscard]] std::string peer() const;

 private:
  template <typename Call>
  ssize_t as_system_call(Call call);

  std::unique_ptr<SSL, void (*)(SSL*)> session_;
};

}  // namespace mpsystem::mprun
