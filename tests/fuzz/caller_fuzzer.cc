// Nothing that a caller without the key says gets it through the handshake.
#include <sys/socket.h>

#include <cstdlib>

#include "mpsystem/transports/tcp/stream.h"

namespace mpsystem::tcp {
namespace {

struct Connection {
  Connection() {
    std::array<int, 2> numbers{};
    os::checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, numbers.data()), "socketpair");
    caller = os::FileDescriptor(numbers[0]);
    called = os::FileDescriptor(numbers[1]);
  }

  os::FileDescriptor caller;
  os::FileDescriptor called;
};

// What a PE of another job says first.
std::string greeting() {
  Connection connection;
  Stream(std::move(connection.caller), Tls(make_key()), {1, 2}).shake_hands();
  std::string words(4096, '\0');
  words.resize(static_cast<std::size_t>(
      os::checked(read(connection.called.get(), words.data(), words.size()), "read")));
  return words;
}

// The input is laid over such a greeting, so that zeros get deep into the handshake.
void call(Bytes input) {
  static const Tls tls(make_key());
  static const std::string usual = greeting();
  std::string words = usual;
  words.resize(std::max(words.size(), input.size()));
  for (std::size_t at = 0; at < input.size(); ++at) {
    words[at] = static_cast<char>(static_cast<std::byte>(words[at]) ^ input[at]);
  }
  Connection connection;
  os::checked(write(connection.caller.get(), words.data(), words.size()), "write");
  if (Stream(std::move(connection.called), tls, {0, 2}).shake_hands()) std::abort();
}

}  // namespace
}  // namespace mpsystem::tcp

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mpsystem::tcp::call(std::as_bytes(std::span(data, size)));
  return 0;
}
