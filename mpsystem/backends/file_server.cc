#include "mpsystem/backends/file_server.h"

#include "mpsystem/os/unix_socket.h"

namespace mpsystem {

FileServer::FileServer(os::FileDescriptor file) : file_(std::move(file)) {
  os::random_name().copy(address_.name.data(), address_.name.size() - 1);
  os::random_name().copy(address_.token.data(), address_.token.size());
  listener_ = os::listen_on(address_.name.data(), SOCK_SEQPACKET);
}

void FileServer::serve() noexcept {
  try {
    while (os::FileDescriptor caller =
               listener_ ? os::accept_from(listener_) : os::FileDescriptor()) {
      if (os::peer_of(caller).uid == geteuid()) callers_.push_back(std::move(caller));
    }
    callers_.remove_if([this](const os::FileDescriptor& caller) { return answer(caller); });
  } catch (const std::exception&) {
    listener_ = {};
    callers_.clear();
  }
}

bool FileServer::answer(const os::FileDescriptor& caller) const {
  decltype(Address::token) token{};
  if (recv(caller.get(), token.data(), token.size(), MSG_DONTWAIT) < 0) return errno != EAGAIN;
  if (token == address_.token) os::send_with(caller, "+", file_.get(), MSG_DONTWAIT);
  return true;
}

os::FileDescriptor FileServer::fetch(const Address& address) {
  const char* const step = "the socket of this host's first PE";
  const os::FileDescriptor server = os::connect_to(address.name.data(), SOCK_SEQPACKET);
  if (!server) os::throw_errno(step, ECONNREFUSED);
  if (os::peer_of(server).uid != geteuid()) os::throw_errno(step, EACCES);
  os::checked(os::send_with(server, {address.token.data(), address.token.size()}, -1, 0), step);
  std::array<char, 1> byte{};
  os::FileDescriptor file;
  os::checked(os::receive_with(server, byte, file, 0), step);
  if (!file) os::throw_errno(step, EACCES);
  return file;
}

}  // namespace mpsystem
