// TLS 1.3 under a key that all the PEs of a job share.
#pragma once

#include <openssl/types.h>

#include <array>

#include "mpsystem/os/openssl.h"
#include "mpsystem/types.h"

namespace mpsystem::tcp {

using Key = std::array<unsigned char, 32>;

// Failures throw std::runtime_error.
Key make_key();

// The identity under which a caller offers the key.
struct Parties {
  Pe caller = 0;
  Pe called = 0;
  std::uint32_t is_system = 0;  // the lane
  std::uint32_t callers_incarnation = 0;
  std::uint32_t calleds_incarnation = 0;
};

class Tls {
 public:
  using Session = os::openssl::Owner<SSL>;

  explicit Tls(const Key& key);

  // For the caller, `parties` is complete. For the other end it has only what is about itself, and
  // the handshake fills in the rest, which is proven once that is over. It must outlive the
  // handshake.
  [[nodiscard]] Session make_session(Parties& parties) const;

 private:
  Key key_;
  os::openssl::Owner<SSL_CTX> context_;
};

}  // namespace mpsystem::tcp
