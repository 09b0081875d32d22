// For the sources that call OpenSSL. Whoever includes this links it.
#pragma once

#include <openssl/err.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace mpsystem::os::openssl {

// Of the last call on this thread.
inline std::string take_reason() {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

inline void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("cannot set up TLS: " + take_reason());
}

template <typename Object>
using Owner = std::unique_ptr<Object, void (*)(Object*)>;

template <typename Object>
Owner<Object> owned(Object* object, void (*release)(Object*)) {
  require(object != nullptr);
  return {object, release};
}

}  // namespace mpsystem::os::openssl
