#pragma once

#include <optional>
#include <vector>

#include "mpsystem/base/byte_queue.h"
#include "mpsystem/base/fifo.h"
#include "mpsystem/transports/tcp/frame.h"

namespace mpsystem::tcp {

// Turns the bytes from one peer into messages, cues and credits, and keeps the messages until they
// are taken. It checks every frame.
class Inflow {
 public:
  // `spent` is the cost of this PE's messages that the peer has yet to credit.
  Inflow(Port& port, Pe self, Pe peer, PerLane<std::size_t> windows, PerLane<std::size_t>& spent)
      : port_(port), self_(self), peer_(peer), windows_(windows), spent_(spent) {}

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

  [[nodiscard]] bool has_message(Lane lane) const { return !arrived_[lane].empty(); }
  [[nodiscard]] Envelope front(Lane lane) const {
    const Header header = Header::at(arrived_[lane].front());
    return {peer_, header.opcode, header.value};
  }
  // As Transport's.
  void take(Lane lane, std::byte* into);
  Chunk take_in_place();

  // The next data message, if it is on its way and the rest could land in a caller's buffer.
  [[nodiscard]] std::optional<Envelope> divertible() const;
  void divert(std::byte* into);
  [[nodiscard]] bool is_diverting() const { return body_ && body_->place != body_->chunk.data(); }
  // Returns whether the buffer has the message. If not, that arrives as any other does.
  bool end_diversion();

  // The frame that returns the lane's credit, once that is worth one.
  std::optional<Header> take_credit(Lane lane) {
    if (owed_[lane] < windows_[lane] / 4) return std::nullopt;
    held_[lane] -= owed_[lane];
    return Header{FrameKind::credit, lane, 0,
                  static_cast<std::uint32_t>(std::exchange(owed_[lane], 0))};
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
    bool was_diverted = false;
  };

  [[nodiscard]] std::size_t rest_of_piece() const {
    return body_ ? body_->piece_end - body_->landed : 0;
  }
  void parse(Bytes& bytes);
  void check_message(const Header& header) const;
  void act_on(const Header& header);
  void note_landed(std::size_t count);
  void enqueue(const Header& header, Bytes record);
  void pop(Lane lane, std::size_t size);
  [[noreturn]] void reject(const char* damage) const;

  Port& port_;
  Pe self_;
  Pe peer_;
  PerLane<std::size_t> windows_;
  PerLane<std::size_t>& spent_;
  PerLane<std::size_t> held_;  // the peer's `spent`, as far as that has arrived
  PerLane<std::size_t> owed_;  // the part of that which has been taken

  std::vector<std::byte> unparsed_;
  std::optional<Body> body_;
  std::size_t last_size_ = 0;   // of a message
  bool was_delivered_ = false;  // the last that was diverted
  bool was_cut_ = false;
  PerLane<ByteQueue> arrived_;  // headers, each followed by its payload unless that is large
  Fifo<Chunk> large_payloads_;
};

}  // namespace mpsystem::tcp
