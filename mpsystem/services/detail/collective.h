// One PE's part in one collective: its messages, and the checks that keep it from hanging.
#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "mpsystem/services/collectives.h"
#include "mpsystem/services/detail/exchange.h"
#include "mpsystem/services/detail/halving.h"

namespace mpsystem::detail {

class Collective {
 public:
  // `meanwhile` is called before each look for a message.
  Collective(Exchange& exchange, Opcode kind, std::function<void()> meanwhile = {});
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  ~Collective();

  [[nodiscard]] Pe this_pe() const { return exchange_.this_pe(); }
  [[nodiscard]] PeRange everyone() const { return {.first = 1, .count = exchange_.pe_count()}; }

  void send(Pe to, Bytes payload);
  Lease loan(Pe to, std::size_t size) { return exchange_.loan(to, size); }
  void send(Pe to, Lease loan);
  // The payload is valid until the next.
  Arrival borrow(Pe from);
  // The message must have this size, or fill `into` exactly.
  Arrival borrow(Pe from, std::size_t size);
  void receive(Pe from, Buffer into);

  // Receives the other half's data, and combines it with `ours` in PE order.
  void combine_with(Pe from, const Halves& halves, Bytes ours, Buffer result,
                    const Reduction& reduction);
  // Leaves the combination of the `data` of all PEs in `range` with each of them.
  void combine_within(PeRange range, Buffer data, const Reduction& reduction);

  // Returns once every PE has called it.
  void meet();
  // Comes before each step in which data flows one way. Nothing else keeps the senders from running
  // ahead, and a PE that waits for one of them keeps all that the others send. Every PE gives the
  // same `size`, so all meet at the same steps.
  void pace(std::size_t size);

  // Sees this PE's messages off, so that nobody waits on its next call to the library.
  void finish();

  [[noreturn]] void fail(const std::string& cause) const;
  // Fails before the first step, so the call may be made again.
  [[noreturn]] void refuse(const std::string& cause);

 private:
  void give_up() noexcept;

  Exchange& exchange_;
  bool under_way_ = true;
  Opcode kind_;
  std::uint64_t number_;
  std::function<void()> meanwhile_;
  alignas(64) std::array<std::byte, 256> short_message_;
};

}  // namespace mpsystem::detail
