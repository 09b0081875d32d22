#pragma once

#include <functional>
#include <vector>

#include "mpsystem/base/fifo.h"
#include "mpsystem/transports/tcp/frame.h"
#include "mpsystem/transports/tcp/stream.h"

namespace mpsystem::tcp {

// What has been accepted for one link, until its stream takes it. Data waits here while the socket
// is full, so that urgent frames can pass it and quit can give it up.
class Outflow {
 public:
  explicit Outflow(Port& port) : port_(port) {}

  void connect(Stream& stream) { stream_ = &stream; }

  // These only queue.
  void add_urgent(const Header& header, Bytes payload = {});
  // Returns whether it began a new run behind another, which is then worth sending.
  bool add_small(Opcode opcode, Bytes payload);
  void add_large(Opcode opcode, Chunk& chunk, std::size_t size);

  // These queue only what the socket does not take. `may_wait` is as for Stream::write.
  void send_small(Opcode opcode, Bytes payload);
  void send_large(Opcode opcode, Bytes payload, bool may_wait);

  // Writes until the socket is full, or for a moment. Returns whether anything moved.
  bool push();
  [[nodiscard]] bool is_flushed() const {
    return urgent_.empty() && parcels_.empty() && (stream_ == nullptr || stream_->is_flushed());
  }
  // As Transport's.
  [[nodiscard]] std::function<bool()> flush_test() const;
  // Gives up the data that the stream has not taken, and tells the peer how much that was.
  void cut();
  [[nodiscard]] std::size_t unsent_bytes() const;

 private:
  // A large message, or a run of the frames of small ones.
  struct Parcel {
    Chunk chunk;
    std::size_t size = 0;
    bool is_run = false;
    Opcode opcode = 0;  // these two are for a large message
    std::size_t written = 0;

    // Gives `visit` the opcode and size of each message.
    template <typename Visit>
    void for_each_message(Visit visit) const;
  };

  std::size_t write_piece(Opcode opcode, Bytes payload, std::size_t written, bool may_wait);

  Port& port_;
  Stream* stream_ = nullptr;  // until the link is made
  std::vector<std::byte> urgent_;
  Fifo<Parcel> parcels_;
  std::uint64_t parcels_written_ = 0;
};

}  // namespace mpsystem::tcp
