#include "mpsystem/hybrid/file_server.h"

#include "mpsystem/os/unix_socket.h"

namespace mpsystem::hybrid {

FileServer::FileServer(os::FileDescriptor file) : file_(std::move(file)) {
  os::random_name().copy(address_.data(), address_.size() - 1);
  listener_ = os::listen_on(address_.data(), SOCK_STREAM);
}

void FileServer::serve() noexcept {
  try {
    while (listener_) {
      const os::FileDescriptor client = os::accept_from(listener_);
      if (!client) return;
      if (os::peer_of(client).uid == geteuid())
        os::send_with(client, "+", file_.get(), MSG_DONTWAIT);
    }
  } catch (const std::system_error&) {
    listener_ = {};
  }
}

os::FileDescriptor FileServer::fetch(const Address& address) {
  const char* const step = "the socket of this host's first PE";
  const os::FileDescriptor server = os::connect_to(address.data(), SOCK_STREAM);
  if (!server) os::throw_errno(step, ECONNREFUSED);
  std::array<char, 1> byte{};
  os::FileDescriptor file;
  os::checked(os::receive_with(server, byte, file, 0), step);
  if (!file) os::throw_errno(step, EACCES);
  return file;
}

}  // namespace mpsystem::hybrid
