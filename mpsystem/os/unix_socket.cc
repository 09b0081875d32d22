#include "mpsystem/os/unix_socket.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/un.h>

#include <array>
#include <charconv>
#include <cstddef>
#include <cstring>

namespace mpsystem::os {
namespace {

struct Address {
  explicit Address(std::string_view name)
      : length(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                      name.copy(&path.sun_path[1], sizeof path.sun_path - 1))) {}

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&path); }

  sockaddr_un path{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length;
};

FileDescriptor make_socket(int type) {
  return FileDescriptor(checked(socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "socket"));
}

// One piece of bytes, with room for one descriptor.
struct Header : msghdr {
  Header(char* data, std::size_t size) : msghdr{}, piece{data, size} {
    msg_iov = &piece;
    msg_iovlen = 1;
    msg_control = control.data();
    msg_controllen = control.size();
  }
  Header(const Header&) = delete;
  Header& operator=(const Header&) = delete;

  iovec piece;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
};

// The start of a file under /proc. It takes no memory, as quit may run in a signal handler.
class ProcText {
 public:
  explicit ProcText(const char* path) {
    const FileDescriptor file(open(path, O_RDONLY | O_CLOEXEC));
    const ssize_t size = file ? read(file.get(), bytes_.data(), bytes_.size()) : 0;
    size_ = size < 0 ? 0 : static_cast<std::size_t>(size);
  }

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 256> bytes_{};
  std::size_t size_ = 0;
};

template <typename Number>
Number number_in(std::string_view text, Number otherwise) {
  Number number{};
  const bool found = std::from_chars(text.begin(), text.end(), number).ec == std::errc{};
  return found ? number : otherwise;
}

// 0 if it is unknown.
pid_t parent_of(pid_t process) {
  std::array<char, 32> path{"/proc/"};
  char* const end = std::to_chars(&path[6], &path[20], process).ptr;
  std::string_view("/stat").copy(end, 5);
  const ProcText status(path.data());
  const std::string_view line = status.text();  // "PID (NAME) S PARENT ..."
  const std::size_t name_end = line.rfind(')');
  if (name_end == std::string_view::npos || name_end + 4 > line.size()) return 0;
  return number_in<pid_t>(line.substr(name_end + 4), 0);
}

bool descends_from(pid_t process, pid_t ancestor) {
  while (process > 0 && process != ancestor) process = parent_of(process);
  return process > 0;
}

bool is_relative(pid_t process) {
  return descends_from(process, getpid()) || descends_from(getpid(), process);
}

// A user namespace shows all the users that it does not map under one id.
bool may_be_anybody(uid_t user) {
  return user == number_in<uid_t>(ProcText("/proc/sys/kernel/overflowuid").text(), 65534) &&
         !ProcText("/proc/self/uid_map").text().ends_with(" 4294967295\n");
}

}  // namespace

std::string random_name() {
  std::array<unsigned char, 32> bytes{};
  checked(uninterrupted([&] { return getrandom(bytes.data(), bytes.size(), 0); }), "getrandom");
  std::string name;
  for (const unsigned char byte : bytes) name += "0123456789abcdef"[byte % 16];
  return name;
}

FileDescriptor accept_from(const FileDescriptor& listener) {
  FileDescriptor client(
      uninterrupted([&] { return accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC); }));
  if (!client && errno != EAGAIN && errno != ECONNABORTED) throw_errno("accept");
  return client;
}

FileDescriptor listen_on(std::string_view name, int type) {
  FileDescriptor socket = make_socket(type | SOCK_NONBLOCK);
  const Address address(name);
  checked(bind(socket.get(), address.get(), address.length), "bind");
  checked(listen(socket.get(), SOMAXCONN), "listen");
  return socket;
}

FileDescriptor connect_to(std::string_view name, int type) {
  FileDescriptor socket = make_socket(type);
  const Address address(name);
  if (uninterrupted([&] { return connect(socket.get(), address.get(), address.length); }) < 0) {
    return {};
  }
  return socket;
}

ucred peer_of(const FileDescriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  checked(getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "SO_PEERCRED");
  return peer;
}

bool peer_is_own_user(const FileDescriptor& socket) {
  const ucred peer = peer_of(socket);
  return peer.uid == geteuid() && (!may_be_anybody(peer.uid) || is_relative(peer.pid));
}

bool peer_is_family(const FileDescriptor& socket) {
  const ucred peer = peer_of(socket);
  return peer.uid == 0 || peer_is_own_user(socket) || is_relative(peer.pid);
}

ssize_t send_with(const FileDescriptor& socket, std::string_view bytes, int attached, int flags) {
  Header header(const_cast<char*>(bytes.data()), bytes.size());
  if (attached < 0) {
    header.msg_controllen = 0;
  } else {
    cmsghdr* const control = CMSG_FIRSTHDR(&header);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    control->cmsg_len = CMSG_LEN(sizeof attached);
    std::memcpy(CMSG_DATA(control), &attached, sizeof attached);
  }
  return uninterrupted([&] { return sendmsg(socket.get(), &header, flags | MSG_NOSIGNAL); });
}

ssize_t receive_with(const FileDescriptor& socket, std::span<char> into, FileDescriptor& attached,
                     int flags) {
  Header header(into.data(), into.size());
  header.msg_controllen = CMSG_LEN(sizeof(int));  // the kernel closes any more
  const ssize_t size =
      uninterrupted([&] { return recvmsg(socket.get(), &header, flags | MSG_CMSG_CLOEXEC); });
  const cmsghdr* const control = size < 0 ? nullptr : CMSG_FIRSTHDR(&header);
  if (control != nullptr && control->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(control), sizeof number);
    attached = FileDescriptor(number);
  }
  return size;
}

}  // namespace mpsystem::os
