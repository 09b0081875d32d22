// Sockets in Linux's abstract namespace, which leave no file behind. Any user can reach them.
#pragma once

#include <sys/socket.h>

#include <span>
#include <string>
#include <string_view>

#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::os {

// 32 hexadecimal digits that nobody can guess.
std::string random_name();

// `type` is as for socket. A listener does not block.
FileDescriptor listen_on(std::string_view name, int type);
// Empty if nobody is there.
FileDescriptor connect_to(std::string_view name, int type);
// Empty if nobody is waiting. For any kind of listener.
FileDescriptor accept_from(const FileDescriptor& listener);

ucred peer_of(const FileDescriptor& socket);
// Whether the other end runs as this process's user.
bool peer_is_own_user(const FileDescriptor& socket);
// The same, or as root, or is an ancestor or descendant: a PE may change its user.
bool peer_is_family(const FileDescriptor& socket);

// As send and recv, but a descriptor can go along, and neither raises SIGPIPE or is interrupted.
ssize_t send_with(const FileDescriptor& socket, std::string_view bytes, int attached, int flags);
ssize_t receive_with(const FileDescriptor& socket, std::span<char> into, FileDescriptor& attached,
                     int flags);

}  // namespace mpsystem::os
