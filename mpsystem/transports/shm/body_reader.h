#pragma once

#include "mpsystem/transports/shm/direct.h"
#include "mpsystem/transports/shm/ring_reader.h"

namespace mpsystem::shm {

[[noreturn]] void reject_record(const OwnEnd& own, Pe sender);

// Receives the large messages of one peer, one at a time. It leaves a body in the sender's pool if
// that is all in one part, and otherwise assembles it. In quit it drops each part as it comes.
class BodyReader final : public ChunkSource {
 public:
  BodyReader(const OwnEnd& own, RingReader& ring, std::size_t from_slot, Pe from);

  // Begins the message that the ring's first record announces, and returns its size.
  std::size_t open();
  // It is closed once the message is taken, or its direct copy has fallen through.
  [[nodiscard]] bool is_open() const { return state_ != State::closed; }

  // Whether the message can be offered, as in Transport::poll.
  bool ready(std::size_t direct_capacity);
  // As Transport's.
  bool take(std::byte* into);
  Chunk take_in_place();

  // Of the open message, unless it is only requested: its size, and how much of it the ring's first
  // record and those after it have to bring.
  struct Remainder {
    std::size_t size = 0;
    std::size_t due = 0;
  };
  [[nodiscard]] Remainder remainder() const;

  // Its sender has died. It lives on only while it pins that pool, for what has been borrowed.
  void retire();
  [[nodiscard]] bool pins_pool() const { return borrowed_ > 0; }

 private:
  enum class State : std::uint8_t { closed, requested, in_part, between_parts };

  void take_back(Buffer memory) noexcept override;

  template <typename Record>
  Record front(RecordKind kind) const;
  void pop();
  void open_part();
  void close_part();
  [[nodiscard]] bool in_one_part() const {
    return part_.length == size_ && part_.place != Part::in_record;
  }
  std::size_t available();
  bool read_some(std::byte* message);
  bool take_direct(std::byte* into);

  const OwnEnd& own_;
  RingReader& ring_;
  BodyControl& control_;
  ControlBlock& sender_;
  PoolView pool_;
  Pe from_;
  DirectReader direct_;
  CopyChooser chooser_{control_.choice};
  std::uint64_t taken_ = 0;   // as in BodyControl
  std::size_t borrowed_ = 0;  // bytes of the pool
  bool is_retired_ = false;

  // The open message. The record of its request or part stays in the ring until that is over.
  State state_ = State::closed;
  DirectRequest request_;
  Part part_;
  std::size_t size_ = 0;
  std::size_t read_ = 0;
  std::size_t read_of_part_ = 0;
  bool stalled_ = false;  // a recv has given up on it
  Chunk assembly_;
};

}  // namespace mpsystem::shm
