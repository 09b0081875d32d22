#pragma once

#include <string>
#include <vector>

#include "mpsystem/os/file_descriptor.h"
#include "mpsystem/transports/tcp/tls.h"

namespace mpsystem::tcp {

// In the middle of a large message, each end waits this long for the other before it makes a copy.
inline constexpr Duration longest_stall = std::chrono::microseconds(100);

// The bytes of one connection, which begins with TLS. It raises no SIGPIPE. It
// remembers when the socket is empty or full, so its owner must tell it of epoll's events. The
// first failure sticks, and nothing moves after it.
class Stream {
 public:
  // `parties` is as for Tls::make_session.
  Stream(os::FileDescriptor socket, const Tls& tls, Parties parties);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() = default;

  // Returns whether the handshake is over.
  bool shake_hands();
  [[nodiscard]] const Parties& parties() const { return parties_; }
  // Until this, it reads no further than it must, as what follows may be no TLS.
  void begin_messages(bool plaintext);

  // Takes all of both. What the socket does not take is kept for flush, after a short stall if it
  // `may_wait`.
  void write(Bytes head, Bytes body, bool may_wait = false);
  // Returns is_flushed.
  bool flush() { return is_flushed() || (!is_full_ && send_backlog()); }
  [[nodiscard]] bool is_flushed() const { return bytes_sent_ == bytes_written_; }
  // As they are on the wire.
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }
  [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }

  // Fills `first` and then `second`, as far as bytes have come.
  std::size_t read(Buffer first, Buffer second);
  [[nodiscard]] bool may_have_more() const { return has_more_ && failure_.empty(); }

  void note_readable() { has_more_ = true, is_empty_ = false; }
  void note_writable() { is_full_ = false; }
  // A short read no longer shows that nothing is left: the end of the stream is.
  void note_closing() { is_closing_ = true; }

  // Closing would not do: the agent, or a forked child, may hold the socket too.
  void hang_up() const;
  [[nodiscard]] const os::FileDescriptor& socket() const { return socket_; }
  static constexpr const char* closed = "the other end has closed it";
  // Empty while it works.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  // Whether the other host has answered.
  [[nodiscard]] bool is_connected() const { return bytes_sent_ > 0; }

 private:
  static const BIO_METHOD* bio_method();
  void keep(Bytes bytes);
  std::size_t send(Bytes head, Bytes body);
  bool send_backlog();
  bool await_room();
  std::size_t receive(Buffer first, Buffer second);
  void encrypt(Bytes bytes);
  std::size_t decrypt(Buffer into);
  void check_tls();
  void fail(const std::string& cause);

  os::FileDescriptor socket_;
  Parties parties_;
  Tls::Session session_;  // null once it is plain
  std::vector<std::byte> backlog_;
  std::ptrdiff_t backlog_sent_ = 0;
  std::uint64_t bytes_written_ = 0;
  std::uint64_t bytes_sent_ = 0;
  bool is_full_ = false;
  bool is_empty_ = false;
  bool is_closing_ = false;
  bool tls_wants_more_ = false;  // that is why its last call did not succeed
  bool has_more_ = true;         // in the socket, or in OpenSSL
  std::string failure_;
};

}  // namespace mpsystem::tcp
