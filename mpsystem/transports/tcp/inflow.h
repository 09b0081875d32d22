#pragma once

#include <optional>

#include "mpsystem/base/byte_queue.h"
#include "mpsystem/base/fifo.h"
#include "mpsystem/transports/tcp/frame.h"
#include "mpsystem/transports/tcp/line.h"

namespace mpsystem::tcp {

// Turns the bytes of one link into messages, cues and credits, and keeps the messages until they
// are taken. It checks every frame.
class Inflow {
 public:
  // `spent` is the cost of this PE's messages that the peer has yet to credit.
  Inflow(Port& port, Pe self, Line line, std::size_t window, std::size_t& spent)
      : port_(port), self_(self), line_(line), window_(window), spent_(spent) {}

  // Where the next bytes go: first to `landing`, which may be empty, and then to `scratch`.
  struct Space {
    Buffer landing;
    Buffer scratch;
  };
  static constexpr std::size_t scratch_size = std::size_t{128} << 10;
  // `shared` has scratch_size bytes, which are needed only until take_in returns.
  Space space(Buffer shared);
  // So many have been put there. It throws Error for a damaged frame and Shortage for a message
  // that finds no memory, and each later call begins at that frame.
  void take_in(Buffer shared, std::size_t count);

  // How many messages have ever arrived. This count and the fence's wrap.
  [[nodiscard]] std::uint32_t arrivals() const { return arrivals_; }
  // At a fence, it takes nothing in until it has been told of enough system messages.
  [[nodiscard]] bool is_fenced() const {
    return static_cast<std::int32_t>(fence_ - system_arrivals_) > 0;
  }
  void note_system_arrivals(std::uint32_t count) {
    const bool was_fenced = is_fenced();
    system_arrivals_ = count;
    if (!was_fenced || !is_fenced()) fence_ = count;  // or it would close again as the count wraps
  }

  [[nodiscard]] bool has_message() const { return !arrived_.empty(); }
  [[nodiscard]] Envelope front() const {
    const Header header = Header::at(arrived_.front());
    return {line_.peer, header.opcode, header.value};
  }
  // As Transport's.
  void take(std::byte* into);
  Chunk take_in_place();

  // The next message, if it is on its way and the rest could land in a caller's buffer.
  [[nodiscard]] std::optional<Envelope> divertible() const;
  // Whether the reading should stop for that message. It does so only once for each, so that one
  // which is passed over still arrives.
  bool pauses_for(std::size_t capacity) {
    const std::optional<Envelope> next = divertible();
    return next && next->size <= capacity && !std::exchange(body_->has_paused, true);
  }
  void divert(std::byte* into);
  [[nodiscard]] bool is_diverting() const { return body_ && body_->place != body_->chunk.data(); }
  // Returns whether the buffer has the message. If not, that arrives as any other does.
  bool end_diversion();

  // The frame that returns the peer's credit, once that is worth one.
  std::optional<Header> take_credit() {
    if (owed_ < window_ / 4) return std::nullopt;
    held_ -= owed_;
    return Header{FrameKind::credit, 0, static_cast<std::uint32_t>(std::exchange(owed_, 0))};
  }

  void survey(Survey& into) const;

 private:
  // A large message on its way.
  struct Body {
    Header header;
    Chunk chunk;  // none if it is being discarded
    std::size_t landed = 0;
    std::size_t piece_end = 0;
    std::byte* place = nullptr;  // where it lands
    bool has_paused = false;
    bool was_diverted = false;
  };

  [[nodiscard]] std::size_t rest_of_piece() const {
    return body_ ? body_->piece_end - body_->landed : 0;
  }
  void parse(Bytes& bytes);
  void keep_unparsed(Bytes bytes) noexcept;
  void check_message(const Header& header) const;
  void act_on(const Header& header);
  void note_landed(std::size_t count);
  void enqueue(const Header& header, Bytes record);
  void note_arrival(std::size_t size);
  void pop(std::size_t size);
  [[noreturn]] void reject(const char* damage) const;

  Port& port_;
  Pe self_;
  Line line_;
  std::size_t window_;
  std::size_t& spent_;
  std::size_t held_ = 0;  // the peer's `spent`, as far as that has arrived
  std::size_t owed_ = 0;  // the part of that which has been taken
  std::uint32_t arrivals_ = 0;
  std::uint32_t fence_ = 0;
  std::uint32_t system_arrivals_ = 0;

  Block unparsed_{scratch_size};  // had in advance, as it is needed most when memory is short
  std::size_t unparsed_size_ = 0;
  std::optional<Body> body_;
  std::size_t last_size_ = 0;   // of a message
  bool was_delivered_ = false;  // the last that was diverted
  bool was_cut_ = false;
  ByteQueue arrived_;  // headers, each followed by its payload unless that is large
  Fifo<Chunk> large_payloads_;
};

}  // namespace mpsystem::tcp
