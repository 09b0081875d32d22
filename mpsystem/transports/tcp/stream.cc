#include "mpsystem/transports/tcp/stream.h"

#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "mpsystem/base/block.h"
#include "mpsystem/transports/tcp/frame.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::tcp {
namespace {

using os::openssl::require;

constexpr std::size_t longest_record = 16384;
constexpr std::size_t long_read = std::size_t{96} << 10;

iovec as_vector(Bytes bytes) { return {const_cast<std::byte*>(bytes.data()), bytes.size()}; }

struct TwoParts : msghdr {
  TwoParts(Bytes first, Bytes second) : msghdr{}, parts{as_vector(first), as_vector(second)} {
    msg_iov = parts.data();
    msg_iovlen = parts.size();
  }
  TwoParts(const TwoParts&) = delete;
  TwoParts& operator=(const TwoParts&) = delete;
  ~TwoParts() = default;

  std::array<iovec, 2> parts;
};

}  // namespace

// OpenSSL's own would make a system call for each record, and raise SIGPIPE.
const BIO_METHOD* Stream::bio_method() {
  static const BIO_METHOD* const method = [] {
    const auto write = [](BIO* bio, const char* bytes, int size) noexcept {
      Stream& stream = *static_cast<Stream*>(BIO_get_data(bio));
      stream.bytes_written_ += static_cast<std::size_t>(size);
      stream.keep(std::as_bytes(std::span(bytes, static_cast<std::size_t>(size))));
      return size;
    };
    const auto read = [](BIO* bio, char* into, int size) noexcept {
      Stream& stream = *static_cast<Stream*>(BIO_get_data(bio));
      const std::size_t count = stream.receive(
          {}, std::as_writable_bytes(std::span(into, static_cast<std::size_t>(size))));
      BIO_clear_retry_flags(bio);
      stream.tls_wants_more_ = count == 0;
      if (count > 0) return static_cast<int>(count);
      BIO_set_retry_read(bio);
      return -1;
    };
    const auto control = [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    };
    BIO_METHOD* const made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "mpsystem");
    require(made != nullptr && BIO_meth_set_write(made, write) == 1 &&
            BIO_meth_set_read(made, read) == 1 && BIO_meth_set_ctrl(made, control) == 1);
    return made;
  }();
  return method;
}

Stream::Stream(os::FileDescriptor socket, const Tls& tls, Parties parties)
    : socket_(std::move(socket)), parties_(parties), session_(tls.make_session(parties_)) {
  // Once part of a frame has gone, it is too late to find that there is no memory for the rest.
  backlog_.reserve(longest_piece + longest_piece / 4);
  BIO* const bio = BIO_new(bio_method());
  require(bio != nullptr);
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(session_.get(), bio, bio);  // which now owns it
}

bool Stream::shake_hands() {
  const bool over = failure_.empty() && SSL_do_handshake(session_.get()) == 1;
  flush();  // first, as it may be an alert that tells why this fails
  if (!over) check_tls();
  // Resuming is how OpenSSL uses a shared key.
  if (over && SSL_session_reused(session_.get()) != 1) fail("the other end lacks the job's key");
  return over && failure_.empty();
}

void Stream::begin_messages(bool plaintext) {
  plaintext ? session_.reset() : SSL_set_read_ahead(session_.get(), 1);

  note_readable();
  note_writable();
}

void Stream::write(Bytes head, Bytes body, bool may_wait) {
  if (session_) {
    if (!head.empty()) {
      // So that the head needs no record of its own.
      std::array<std::byte, longest_record> record;
      const Bytes start = body.first(std::min(body.size(), record.size() - head.size()));
      copy_bytes(record.data(), head);
      copy_bytes(record.data() + head.size(), start);
      encrypt({record.data(), head.size() + start.size()});
      body = body.subspan(start.size());
    }
    encrypt(body);
    while (!flush() && may_wait && await_room()) continue;
    return;
  }
  const bool is_first = flush();
  bytes_written_ += head.size() + body.size();
  while (is_first && failure_.empty() && (!is_full_ || (may_wait && await_room()))) {
    const std::size_t sent = send(head, body);
    if (is_flushed()) return;
    body = body.subspan(std::max(sent, head.size()) - head.size());
    head = head.subspan(std::min(sent, head.size()));
  }
  keep(head);
  keep(body);
}

bool Stream::await_room() {
  pollfd room{socket_.get(), POLLOUT, 0};
  for (const Duration began = rough_now();
       is_full_ && failure_.empty() && abs(rough_now() - began) < longest_stall;) {
    is_full_ = poll(&room, 1, 0) <= 0;
  }
  return !is_full_ && failure_.empty();
}

void Stream::encrypt(Bytes bytes) {
  std::size_t count = 0;
  if (failure_.empty() && !bytes.empty() &&
      SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &count) != 1) {
    fail(os::openssl::take_reason());
  }
}

void Stream::keep(Bytes bytes) try {
  if (!failure_.empty()) return;
  backlog_.erase(backlog_.begin(), backlog_.begin() + std::exchange(backlog_sent_, 0));
  backlog_.insert(backlog_.end(), bytes.begin(), bytes.end());
} catch (const std::bad_alloc&) {
  fail("no memory");
}

// Here and in receive, the C library's calls would add the cost of a point of cancellation.
[[gnu::always_inline]] inline std::size_t Stream::send(Bytes head, Bytes body) {
  if (!failure_.empty()) return 0;
  const TwoParts message(head, body);
  const ssize_t count = os::uninterrupted([&] {
    return head.empty() ? syscall(SYS_sendto, socket_.get(), body.data(), body.size(), MSG_NOSIGNAL,
                                  nullptr, 0)
                        : sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  });
  if (count < 0 && errno != EAGAIN) fail(os::describe_errno(errno));
  // Only a refusal makes sure that epoll will tell of room.
  is_full_ = count < 0;
  const auto sent = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  bytes_sent_ += sent;
  return sent;
}

bool Stream::send_backlog() {
  while (!is_flushed() && !is_full_ && failure_.empty()) {
    const Bytes rest(backlog_.begin() + backlog_sent_, backlog_.end());
    backlog_sent_ += static_cast<std::ptrdiff_t>(send({}, rest));
  }
  if (!is_flushed()) return false;
  backlog_.clear();
  backlog_sent_ = 0;
  return true;
}

std::size_t Stream::read(Buffer first, Buffer second) {
  if (!session_) {
    const std::size_t count = receive(first, second);
    has_more_ = !is_empty_;
    return count;
  }
  has_more_ = true;
  const std::size_t count = decrypt(first);
  return count < first.size() ? count : count + decrypt(second);
}

std::size_t Stream::decrypt(Buffer into) {
  std::size_t done = 0;
  for (std::size_t count = 0; done < into.size() && has_more_; done += count) {
    count = 0;
    if (is_empty_ && SSL_has_pending(session_.get()) == 0) {
      has_more_ = false;
    } else if (SSL_read_ex(session_.get(), into.data() + done, into.size() - done, &count) != 1) {
      has_more_ = false;
      check_tls();
    }
  }
  return done;
}

[[gnu::always_inline]] inline std::size_t Stream::receive(Buffer first, Buffer second) {
  if (is_empty_ || !failure_.empty()) return 0;
  TwoParts message(first, second);
  const ssize_t count = os::uninterrupted([&] {
    return first.empty() ? syscall(SYS_recvfrom, socket_.get(), second.data(), second.size(), 0,
                                   nullptr, nullptr)
                         : recvmsg(socket_.get(), &message, 0);
  });
  if (count == 0 && !second.empty()) fail(closed);
  if (count < 0 && errno != EAGAIN) fail(os::describe_errno(errno));
  const auto received = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  // A long read opens the window, and more is likely to be here at once.
  is_empty_ =
      count < 0 || (received < std::min(first.size() + second.size(), long_read) && !is_closing_);
  return received;
}

// After a call that did not succeed. SSL_get_error would need the thread's errors cleared first.
void Stream::check_tls() {
  if (!std::exchange(tls_wants_more_, false)) fail("TLS failed: " + os::openssl::take_reason());
}

// It fails only if there is nobody to tell.
void Stream::hang_up() const { shutdown(socket_.get(), SHUT_RDWR); }

void Stream::fail(const std::string& cause) {
  if (failure_.empty()) failure_ = cause;
}

}  // namespace mpsystem::tcp
