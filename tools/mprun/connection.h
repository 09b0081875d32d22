#pragma once

#include <deque>
#include "tools/mprun/event_loop.h"
#include "tools/mprun/message.h"

namespace mpsystem::mprun {

// Messages over a stream socket. It never waits: what the socket will not take is queued.
class Connection {
 public:
  // They may close the connection, but not destroy it.
  struct Handlers {
    std::function<void(Kind, Message&)> on_message;
    std::function<void(int error)> on_closed;  // by the other end, or by the network
  };

  Connection(EventLoop& loop, os::FileDescriptor socket, Handlers handlers);

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
  [[nodiscard]] const os::FileDescriptor& socket() const { return socket_; }
  [[nodiscard]] bool flushed() const { return queue_.empty(); }

  // Does nothing once it is closed. A file can be attached on a Unix socket alone.
  void send(const Message& message, int file = -1);
  void close();

  // A longer message closes the connection.
  static constexpr std::size_t usual_max_message_size = std::size_t{1} << 30;
  std::size_t max_message_size = usual_max_message_size;

 private:
  struct Queued {
    std::string bytes;
    os::FileDescriptor file;
  };

  void flush();
  void receive();
  void fail(int error);

  os::FileDescriptor socket_;
  std::optional<Watch> watch_;
  Handlers handlers_;
  std::deque<Queued> queue_;
  int send_error_ = 0;
  std::string received_;
  std::deque<os::FileDescriptor> files_received_;
};

}  // namespace mpsystem::mprun
