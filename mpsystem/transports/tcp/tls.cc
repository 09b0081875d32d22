#include "mpsystem/transports/tcp/tls.h"

#include <openssl/ssl.h>
#include <sys/random.h>

#include <cstring>

#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::tcp {
namespace {

using os::openssl::owned;
using os::openssl::require;

constexpr const char* cipher_name = "TLS_AES_128_GCM_SHA256";
constexpr std::array<unsigned char, 2> cipher_number{0x13, 0x01};

// OpenSSL takes a key as a session to resume. Null if that cannot be made.
SSL_SESSION* as_session(SSL* connection) {
  const auto& key = *static_cast<const Key*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)));
  os::openssl::Owner<SSL_SESSION> session(SSL_SESSION_new(), SSL_SESSION_free);
  const bool made =
      session && SSL_SESSION_set1_master_key(session.get(), key.data(), key.size()) == 1 &&
      SSL_SESSION_set_cipher(session.get(), SSL_CIPHER_find(connection, cipher_number.data())) ==
          1 &&
      SSL_SESSION_set_protocol_version(session.get(), TLS1_3_VERSION) == 1;
  return made ? session.release() : nullptr;
}

Parties& parties_of(SSL* connection) {
  return *static_cast<Parties*>(SSL_get_app_data(connection));
}

int offer_key(SSL* connection, const EVP_MD* /*digest*/, const unsigned char** identity,
              std::size_t* size, SSL_SESSION** session) {
  *identity = reinterpret_cast<const unsigned char*>(&parties_of(connection));
  *size = sizeof(Parties);
  *session = as_session(connection);
  return *session != nullptr ? 1 : 0;
}

int find_key(SSL* connection, const unsigned char* identity, std::size_t size,
             SSL_SESSION** session) {
  Parties claimed;
  if (size != sizeof claimed) return 0;
  std::memcpy(&claimed, identity, size);
  const Parties& own = parties_of(connection);
  if (claimed.called != own.called || claimed.calleds_incarnation != own.calleds_incarnation) {
    return 0;
  }
  parties_of(connection) = claimed;
  *session = as_session(connection);
  return *session != nullptr ? 1 : 0;
}

SSL_CTX* make_context() {
  // Its exit handler could otherwise run before the one that ends the job.
  require(OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1);
  return SSL_CTX_new(TLS_method());
}

}  // namespace

Key make_key() {
  Key key;
  os::checked(os::uninterrupted([&] { return getrandom(key.data(), key.size(), 0); }), "getrandom");
  return key;
}

Tls::Tls(const Key& key) : key_(key), context_(owned(make_context(), SSL_CTX_free)) {
  SSL_CTX* const context = context_.get();
  require(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_set_ciphersuites(context, cipher_name) == 1 &&
          // The system's settings may prefer a group that takes ten times as long.
          SSL_CTX_set1_groups_list(context, "P-256") == 1 &&
          SSL_CTX_set_num_tickets(context, 0) == 1 && SSL_CTX_set_app_data(context, &key_) == 1);
  SSL_CTX_set_psk_use_session_callback(context, offer_key);
  SSL_CTX_set_psk_find_session_callback(context, find_key);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_default_read_buffer_len(context, std::size_t{128} << 10);
}

Tls::Session Tls::make_session(Parties& parties) const {
  Session session = owned(SSL_new(context_.get()), SSL_free);
  require(SSL_set_app_data(session.get(), &parties) == 1);
  if (parties.caller == 0) {
    SSL_set_accept_state(session.get());
  } else {
    SSL_set_connect_state(session.get());
    // No authority is trusted, so a stranger that answers with a certificate fails.
    SSL_set_verify(session.get(), SSL_VERIFY_PEER, nullptr);
  }
  return session;
}

}  // namespace mpsystem::tcp
