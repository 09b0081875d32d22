#include "tools/mprun/connection.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <array>
#include <cstring>
#include "mpsystem/os/unix_socket.h"

namespace mpsystem::mprun {
namespace {

// In the word before each message, beside its size.
constexpr std::uint32_t has_file = std::uint32_t{1} << 31;

}  // namespace

Connection::Connection(EventLoop& loop, Link link, Handlers handlers)
    : link_(std::move(link)), handlers_(std::move(handlers)) {
  watch_.emplace(loop, link_.socket, EPOLLIN, [this] {
    flush();
    receive();
    if (is_open()) choose_events();
  });
}

void Connection::send(const Message& message, int file) {
  if (!is_open()) return;
  const std::uint32_t header =
      htonl(static_cast<std::uint32_t>(message.bytes().size()) | (file >= 0 ? has_file : 0));
  Queued& queued = queue_.emplace_back();
  queued.bytes.append(reinterpret_cast<const char*>(&header), sizeof header)
      .append(message.bytes());
  if (file >= 0)
    queued.file = os::FileDescriptor(os::checked(fcntl(file, F_DUPFD_CLOEXEC, 0), "dup"));
  flush();
  choose_events();
}

// A failure is left for receive, which first takes what the other end had sent.
void Connection::flush() {
  while (!queue_.empty()) {
    Queued& first = queue_.front();
    const ssize_t count =
        link_.tls ? link_.tls->send(first.bytes)
                  : os::send_with(link_.socket, first.bytes, first.file.get(), MSG_DONTWAIT);
    // The second is for too many descriptors on their way, which their receivers will soon take.
    if (count < 0 && (errno == EAGAIN || errno == ETOOMANYREFS)) break;
    if (count < 0) {
      send_error_ = errno;
      queue_.clear();
      break;
    }
    first.file = {};
    first.bytes.erase(0, static_cast<std::size_t>(count));
    if (first.bytes.empty()) queue_.pop_front();
  }
}

void Connection::choose_events() {
  const bool wants_room = !queue_.empty() || (link_.tls && link_.tls->wants_room());
  watch_->await(wants_room ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void Connection::receive() {
  std::array<char, 128 << 10> bytes;
  os::FileDescriptor file;
  const ssize_t count = link_.tls ? link_.tls->receive(bytes)
                                  : os::receive_with(link_.socket, bytes, file, MSG_DONTWAIT);
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0) return fail(count < 0 ? errno : send_error_);
  if (file) files_received_.push_back(std::move(file));
  received_.append(bytes.data(), static_cast<std::size_t>(count));

  std::size_t used = 0;
  for (std::uint32_t header = 0; is_open() && received_.size() - used >= sizeof header;) {
    std::memcpy(&header, received_.data() + used, sizeof header);
    const std::size_t size = ntohl(header) & ~has_file;
    if (size > max_message_size || size < Message(Kind::hello).bytes().size()) return fail(EPROTO);
    if (received_.size() - used - sizeof header < size) break;
    Message message(received_.substr(used + sizeof header, size));
    used += sizeof header + size;
    if ((ntohl(header) & has_file) != 0 && !files_received_.empty()) {
      message.file = std::move(files_received_.front());
      files_received_.pop_front();
    }
    const auto kind = message.take<Kind>();
    handlers_.on_message(kind, message);
  }
  received_.erase(0, used);
}

void Connection::close() {
  watch_.reset();
  link_ = {};
  queue_.clear();
}

void Connection::check_for_silence() {
  if (link_.tls && silence_.check(link_.socket)) fail(ETIMEDOUT);
}

void Connection::fail(int error) {
  close();
  handlers_.on_closed(error);
}

}  // namespace mpsystem::mprun
