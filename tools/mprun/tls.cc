#include "tools/mprun/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <array>
#include "mpsystem/os/openssl.h"

namespace mpsystem::mprun {
namespace {

using os::openssl::owned;
using os::openssl::require;

std::string fingerprint_of(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  require(X509_pubkey_digest(certificate, EVP_sha256(), digest.data(), &size) == 1);
  std::array<char, (2 * EVP_MAX_MD_SIZE) + 1> text{};
  require(OPENSSL_buf2hexstr_ex(text.data(), text.size(), nullptr, digest.data(), size, '\0') == 1);
  return text.data();
}

}  // namespace

// The certificate only carries the key. Nobody reads its names or dates, so clocks may differ.
Identity::Identity() : context_(owned(SSL_CTX_new(TLS_method()), SSL_CTX_free)) {
  const auto key = owned(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const auto certificate = owned(X509_new(), X509_free);
  SSL_CTX* const context = context_.get();
  require(X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0) != nullptr &&
          X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 0) != nullptr &&
          X509_set_pubkey(certificate.get(), key.get()) == 1 &&
          X509_sign(certificate.get(), key.get(), EVP_sha256()) > 0 &&
          SSL_CTX_use_certificate(context, certificate.get()) == 1 &&
          SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
          SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_set_num_tickets(context, 0) == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_cert_verify_callback(context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);  // messages carry their lengths
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  fingerprint_ = fingerprint_of(certificate.get());
}

Tls::Tls(const Identity& identity, const os::FileDescriptor& socket, Role role)
    : session_(owned(SSL_new(identity.context_.get()), SSL_free)) {
  require(SSL_set_fd(session_.get(), socket.get()) == 1);
  role == Role::client ? SSL_set_connect_state(session_.get())
                       : SSL_set_accept_state(session_.get());
}

template <typename Call>
ssize_t Tls::as_system_call(Call call) {
  ERR_clear_error();
  errno = 0;
  const int result = call(session_.get());
  const int system_error = errno;
  const int error = SSL_get_error(session_.get(), result);
  if (error == SSL_ERROR_NONE) return result;
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
    errno = EAGAIN;
  } else if (error == SSL_ERROR_ZERO_RETURN) {
    errno = EPIPE;
  } else {
    errno = error == SSL_ERROR_SYSCALL && system_error != 0 ? system_error : EPROTO;
  }
  return -1;
}

ssize_t Tls::shake_hands() { return as_system_call(SSL_do_handshake); }

ssize_t Tls::send(std::string_view bytes) {
  return as_system_call([&](SSL* session) {
    return SSL_write(session, bytes.data(), static_cast<int>(bytes.size()));
  });
}

ssize_t Tls::receive(std::span<char> into) {
  return as_system_call(
      [&](SSL* session) { return SSL_read(session, into.data(), static_cast<int>(into.size())); });
}

bool Tls::wants_room() const { return SSL_want_write(session_.get()); }

std::string Tls::peer() const {
  const X509* const certificate = SSL_get0_peer_certificate(session_.get());
  const bool proven = certificate != nullptr && SSL_is_init_finished(session_.get()) == 1;
  return proven ? fingerprint_of(certificate) : "";
}

}  // namespace mpsystem::mprun
