#pragma once

#include <deque>
#include "mpsystem/os/tcp.h"
#include "tools/mprun/event_loop.h"
#include "tools/mprun/message.h"
#include "tools/mprun/tls.h"

namespace mpsystem::mprun {

// A Unix socket, or a TCP socket and the TLS over it.
struct Link {
  os::FileDescriptor socket;
  std::optional<Tls> tls{};
};

// Messages over a link. It never waits: what the socket will not take is queued.
class Connection {
 public:
  // They may close the connection, but not destroy it.
  struct Handlers {
    std::function<void(Kind, Message&)> on_message;
    std::function<void(int error)> on_closed;  // by the other end, or by the network
  };

  Connection(EventLoop& loop, Link link, Handlers handlers);

  [[nodiscard]] bool is_open() const { return static_cast<bool>(link_.socket); }
  [[nodiscard]] const std::optional<Tls>& tls() const { return link_.tls; }
  [[nodiscard]] bool flushed() const { return queue_.empty(); }

  // Does nothing once it is closed. A file can be attached on a Unix socket alone.
  void send(const Message& message, int file = -1);
  void close();
  // To be called as Silence::check is. A silent host closes the connection with ETIMEDOUT.
  void check_for_silence();

  // A longer message closes the connection.
  static constexpr std::size_t usual_max_message_size = std::size_t{1} << 30;
  std::size_t max_message_size = usual_max_message_size;

 private:
  struct Queued {
    std::string bytes;
    os::FileDescriptor file;
  };

  void flush();
  void choose_events();
  void receive();
  void fail(int error);

  Link link_;
  os::Silence silence_;
  std::optional<Watch> watch_;
  Handlers handlers_;
  std::deque<Queued> queue_;
  int send_error_ = 0;
  std::string received_;
  std::deque<os::FileDescriptor> files_received_;
};

}  // namespace mpsystem::mprun
